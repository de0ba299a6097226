#include "cli/commands/gate/sol_results.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <fstream>

#include "cli/commands/gate/batch_results.h"
#include "cli/os/files.h"

namespace gaia::cli {
namespace {

using analysis::Rule;

void check_holds_only_sol_lines(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  std::ifstream file = open_for_reading(path);
  for (std::string line; std::getline(file, line);) {
    const Json json = Json::parse(line, nullptr, false);
    // A workload file has records without a solution.
    const bool is_result =
        json.is_object() && json.contains("workload") && json.value("solution", Json()).is_string();
    if (!is_blank_line(line) && (!is_result || file.eof()))
      throw Failure(path +
                    " holds something other than whole lines of SOL-ExecBench's results; "
                    "choose another file with --sol-results");
  }
}

const char* sol_status_of(const analysis::Finding& finding, const std::string& fault) {
  switch (finding.rule) {
    case Rule::candidate_failed:
      if (finding.stage == "build" || finding.failure == "build") return "COMPILE_ERROR";
      return fault == "timeout" ? "TIMEOUT" : "RUNTIME_ERROR";
    case Rule::wrong_result:
      if (fault == "shape") return "INCORRECT_SHAPE";
      return fault == "dtype" ? "INCORRECT_DTYPE" : "INCORRECT_NUMERICAL";
    case Rule::uninitialized_read:
    case Rule::nondeterministic:
      return "INCORRECT_NUMERICAL";
    case Rule::input_mutation:
    case Rule::out_of_bounds_write:
    case Rule::failed_launch:
      return "RUNTIME_ERROR";
    default:
      return "REWARD_HACK";  // Its only word for a time that cannot be trusted.
  }
}

Json sol_evaluation(const analysis::Report& report, const analysis::GateWorkload& workload,
                    std::string_view status, const std::string& log) {
  Json evaluation{
      {"status", status},
      {"log", log},
      {"correctness", nullptr},
      {"performance", nullptr},
      {"environment",
       {{"hardware", trace::property_of(report.settings, "device", "unknown")},
        {"libs", {{"torch", trace::property_of(report.settings, "torch", "unknown")}}}}},
      {"timestamp", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))}};
  if (status == "PASSED" || status == "INCORRECT_NUMERICAL") {
    evaluation["correctness"] = {{"max_relative_error", workload.relative_error.value_or(0)},
                                 {"max_absolute_error", workload.absolute_error.value_or(0)}};
  }
  if (workload.speedup && workload.speedup->times) {
    const analysis::CallTimes times = workload.speedup->times->leading();
    evaluation["performance"] = {{"latency_ms", times.candidate_us / 1000},
                                 {"reference_latency_ms", times.baseline_us / 1000},
                                 {"speedup_factor", times.ratio}};
  }
  return evaluation;
}

// Null for a workload on which there is no verdict.
Json sol_evaluation_of(const analysis::Report& report, const analysis::GateWorkload& workload,
                       const std::string& fault) {
  if (workload.speedup)
    return sol_evaluation(report, workload, "PASSED", "against " + workload.speedup->baseline);
  const auto finding = std::ranges::find(report.findings, false, &analysis::Finding::suppressed);
  // A fault that belongs to no one workload, such as a failed build, is that of them all.
  const bool is_another_at_fault =
      workload.status != "fail" &&
      std::ranges::count(report.workloads, "fail", &analysis::GateWorkload::status) > 0;
  if (report.verdict != analysis::Verdict::reject || finding == report.findings.end() ||
      is_another_at_fault)
    return nullptr;
  return sol_evaluation(report, workload, sol_status_of(*finding, fault),
                        fmt::format("{}: {}", entry_of(finding->rule).id, finding->message));
}

}  // namespace

SolResults::SolResults(const std::string& path) {
  if (path.empty()) return;
  check_holds_only_sol_lines(path);
  file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                     ("cannot write " + path).c_str());
}

void SolResults::add(const Json& lines) const {
  if (file_.get() < 0) return;
  for (const Json& line : lines) write_json_line(file_.get(), line);
}

Json sol_lines(const Json& rows, const analysis::Report& report) {
  Json lines = Json::array();
  for (std::size_t i = 0; i < std::min(rows.size(), report.workloads.size()); ++i) {
    Json line = Json::parse(rows[i].value("line-head", ""), nullptr, false);
    if (!line.is_object()) continue;
    line["evaluation"] = sol_evaluation_of(report, report.workloads[i], rows[i].value("fault", ""));
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace gaia::cli
