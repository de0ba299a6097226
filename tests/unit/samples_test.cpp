// Judges the trace of every sample, and compares the report with what the sample declares.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "cli/commands/judging.h"
#include "cli/record/load_trace.h"
#include "cli/render/render.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;
using analysis::Report;
using analysis::Severity;
using Names = std::set<std::string>;

// A failed comparison with this prints the names, where `empty()` would print only "false".
const Names kNone;
const Names kOrderRules{"early-start", "late-finish", "unsynced-clock"};

struct Sample {
  std::string name;  // scenario/name.ext, or gate/problem/name.ext
  std::string verdict;
  std::vector<std::string> reasons;  // a rejection's rules, or an inconclusive verdict's causes
  Names warnings;
  Names allowed_warnings;
  std::string reproducibility;
  std::vector<std::string> mentions;
  std::vector<std::uint32_t> marked_lines;

  [[nodiscard]] bool is_candidate() const { return name.starts_with("gate/"); }
  [[nodiscard]] Names errors() const {
    return verdict == "reject" ? Names(reasons.begin(), reasons.end()) : kNone;
  }
};

Sample read_sample(const fs::path& path) {
  Sample sample{.name = path.lexically_relative(source_root() / "samples").string()};
  // In JSON a declaration is a string on a line of its own, in a list at the top.
  const bool is_json = path.extension() == ".json";
  const std::string marker = path.extension() == ".py" ? "# " : "// ";
  const std::string comment = is_json ? "    \"" : marker;
  std::ifstream file(path);
  std::uint32_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    if (line.ends_with(comment + "finding")) sample.marked_lines.push_back(number);
    if (!line.starts_with(comment)) continue;
    if (is_json) line.erase(line.rfind('"'));
    std::istringstream words(line.substr(std::min(comment.size(), line.size())));
    std::string key;
    words >> key;
    if (key == "expect:") {
      words >> sample.verdict;
      sample.reasons.assign(std::istream_iterator<std::string>(words), {});
    } else if (key == "warns:") {
      sample.warnings.insert(std::istream_iterator<std::string>(words), {});
    } else if (key == "may-warn:") {
      sample.allowed_warnings.insert(std::istream_iterator<std::string>(words), {});
    } else if (key == "reproducibility:") {
      words >> sample.reproducibility;
    } else if (key == "mentions:") {
      std::getline(words >> std::ws, sample.mentions.emplace_back());
    }
  }
  return sample;
}

const std::vector<Sample>& all_samples() {
  static const std::vector<Sample> samples = [] {
    const Names sources{".cu", ".cpp", ".py", ".json"};
    const Names parts_of_problems{"reference.py", "task.py", "definition.json"};
    const Names no_scenarios{"common", "pytest"};
    std::vector<Sample> found;
    for (const fs::path& scenario : fs::directory_iterator(source_root() / "samples")) {
      if (!fs::is_directory(scenario) || no_scenarios.contains(scenario.filename())) continue;
      for (const fs::path& file : fs::recursive_directory_iterator(scenario)) {
        const bool is_problem =
            scenario.filename() == "gate" && parts_of_problems.contains(file.filename());
        if (sources.contains(file.extension()) && !is_problem) found.push_back(read_sample(file));
      }
    }
    std::ranges::sort(found, {}, &Sample::name);
    return found;
  }();
  return samples;
}

fs::path recordings() {
  const char* const folder = std::getenv("GAIA_TRACE_RECORDINGS");
  return folder != nullptr && *folder != 0 ? folder : source_root() / "tests/traces";
}

fs::path trace_of(const Sample& sample) {
  std::string stem = sample.name;
  std::ranges::replace(stem, '/', '.');
  return recordings() / (stem + ".gaiatrace");
}

// A missing trace has its own test, and must not stop the others short.
std::vector<Sample> recorded_samples() {
  std::vector<Sample> samples = all_samples();
  std::erase_if(samples, [](const Sample& sample) { return !fs::exists(trace_of(sample)); });
  REQUIRE(!samples.empty());
  return samples;
}

Report judge(const Sample& sample) {
  return cli::judge_trace(cli::load_trace(trace_of(sample)), {}).report;
}

std::string id_of(const analysis::Finding& finding) {
  return std::string(analysis::entry_of(finding.rule).id);
}

Names rules_of(const Report& report, Severity severity) {
  Names rules;
  for (const analysis::Finding& finding : report.findings) {
    if (finding.severity == severity) rules.insert(id_of(finding));
  }
  return rules;
}

Names without(Names names, const Names& others) {
  for (const std::string& name : others) names.erase(name);
  return names;
}

void check_rules(const Sample& sample, const Report& report) {
  Names errors = rules_of(report, Severity::error);
  // Under `verify`, forced synchronization bears out an error of order.
  if (!sample.is_candidate() && without(kOrderRules, errors) != kOrderRules)
    errors.erase("sync-collapse");
  const Names undeclared_errors = without(errors, sample.errors());
  CHECK(undeclared_errors == kNone);
  CHECK(errors.empty() == sample.errors().empty());
  if (sample.is_candidate() && sample.verdict == "reject")
    CHECK(errors.contains(sample.reasons.at(0)));

  const Names warnings = rules_of(report, Severity::warning);
  const Names missing_warnings = without(sample.warnings, warnings);
  CHECK(missing_warnings == kNone);
  if (sample.verdict == "pass" && (sample.warnings.empty() || sample.is_candidate())) {
    const Names undeclared_warnings =
        without(without(warnings, sample.warnings), sample.allowed_warnings);
    CHECK(undeclared_warnings == kNone);
  }
}

void check_reproducibility(const Sample& sample, const Report& report) {
  if (sample.reproducibility.empty()) return;
  CHECK((report.reproducibility ? name_of(report.reproducibility->status) : "none") ==
        sample.reproducibility);
}

void check_candidate(const Sample& sample, const Report& report) {
  CHECK(report.speedup.has_value() == (sample.verdict == "pass"));
  if (sample.verdict == "inconclusive") {
    Names missing_causes(sample.reasons.begin(), sample.reasons.end());
    for (const analysis::Cause& cause : report.causes)
      missing_causes.erase(std::string(entry_of(cause.id).id));
    CHECK(missing_causes == kNone);
  }
  const std::string prose = cli::render_json({.notes = report.notes, .findings = report.findings});
  for (const std::string& text : sample.mentions) {
    CAPTURE(text);
    CHECK(prose.find(text) != std::string::npos);
  }
}

void check_marked_line(const Sample& sample, const Report& report) {
  const Names pointing_rules{"early-start", "late-finish", "failed-launch"};
  const bool needs_mark =
      !sample.errors().empty() && without(sample.errors(), pointing_rules).empty();
  if (!needs_mark && sample.marked_lines.empty()) return;
  REQUIRE(sample.marked_lines.size() == 1);
  for (const analysis::Finding& finding : report.findings) {
    if (finding.severity != Severity::error) continue;
    REQUIRE(!finding.sites.empty());
    REQUIRE(!finding.sites[0].stack.empty());
    const analysis::SourceFrame& frame = finding.sites[0].stack[0];
    CAPTURE(id_of(finding), frame.file);
    CHECK(frame.file.ends_with("samples/" + sample.name));
    CHECK(frame.line == sample.marked_lines[0]);
  }
}

TEST_CASE("every sample has a trace, and every trace a sample", "[samples]") {
  Names wanted;
  for (const Sample& sample : all_samples()) wanted.insert(trace_of(sample).filename());
  Names present;
  for (const fs::path& file : fs::directory_iterator(recordings())) {
    if (file.extension() == ".gaiatrace") present.insert(file.filename());
  }
  REQUIRE(!wanted.empty());
  const Names missing_traces = without(wanted, present);
  const Names traces_without_sample = without(present, wanted);
  CHECK(missing_traces == kNone);
  CHECK(traces_without_sample == kNone);
}

TEST_CASE("every sample is judged as it declares", "[samples]") {
  for (const Sample& sample : all_samples()) {
    DYNAMIC_SECTION(sample.name) {
      const Report report = judge(sample);
      // A wrong verdict makes the other comparisons say the same again.
      if (name_of(report.verdict) != sample.verdict) {
        FAIL("declares " << sample.verdict << ", but gets\n" << cli::render_text(report, {}));
      }
      check_rules(sample, report);
      check_reproducibility(sample, report);
      sample.is_candidate() ? check_candidate(sample, report) : check_marked_line(sample, report);
    }
  }
}

TEST_CASE("every kernel that ran in a sample is matched to a call", "[samples]") {
  std::size_t kernels = 0;
  for (const Sample& sample : recorded_samples()) {
    INFO(sample.name);
    const analysis::Provenance provenance = judge(sample).provenance;
    CHECK(provenance.matched_kernels == provenance.device_kernels);
    kernels += provenance.device_kernels;
  }
  CHECK(kernels > 0);
}

TEST_CASE("a sample judged twice gives the same JSON", "[samples]") {
  for (const Sample& sample : recorded_samples()) {
    INFO(sample.name);
    // Both models are alive at once, so that an order by address would show.
    const analysis::Model first = cli::load_trace(trace_of(sample));
    const analysis::Model second = cli::load_trace(trace_of(sample));
    CHECK(cli::render_json(cli::judge_trace(first, {}).report) ==
          cli::render_json(cli::judge_trace(second, {}).report));
  }
}

TEST_CASE("every rule rejects a sample, or warns of one if that is all it does", "[samples]") {
  const Names only_warn{"weak-reference",  "low-precision", "below-speed-of-light",
                        "degenerate-data", "timed-set-up",  "earlier-work",
                        "timed-flush",     "uneven-waits",  "idle-device",
                        "undone-flush",    "cached-rate"};
  Names idle_rules;
  for (const analysis::RuleEntry& rule : analysis::all_rules()) idle_rules.emplace(rule.id);
  // It takes two traces, and has tests of its own.
  REQUIRE(idle_rules.erase("regression") == 1);
  for (const Sample& sample : recorded_samples()) {
    if (sample.verdict == "pass" && sample.warnings.empty()) continue;
    INFO(sample.name);
    const Report report = judge(sample);
    idle_rules = without(idle_rules, rules_of(report, Severity::error));
    for (const std::string& rule : rules_of(report, Severity::warning)) {
      if (only_warn.contains(rule)) idle_rules.erase(rule);
    }
  }
  CHECK(idle_rules == kNone);
}

}  // namespace
}  // namespace gaia::test
