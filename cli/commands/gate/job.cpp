#include "cli/commands/gate/job.h"

#include <array>

#include "cli/commands/gate_result.h"
#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/record/provenance.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

bool defines_kernel(const std::string& source) {
  constexpr std::array kSigns{"__global__", "load_inline", "cpp_extension",     "triton.jit",
                              "RawKernel",  "RawModule",   "ElementwiseKernel", "cuda.jit"};
  return std::ranges::any_of(
      kSigns, [&](const char* sign) { return source.find(sign) != std::string::npos; });
}

fs::path logs_of(const Json& result, const char* worker) {
  const Json::json_pointer logs("/timing/" + std::string(worker) + "/logs");
  return result.contains(logs) ? result[logs].get<std::string>() : "";
}

}  // namespace

Job make_job(const std::string& reference, const std::string& candidate, Json options,
             const fs::path& base) {
  const auto resolve = [&](const std::string& path) {
    return path.empty() ? fs::path() : fs::absolute(base / path).lexically_normal();
  };
  Job job{resolve(reference), resolve(candidate), std::move(options)};
  open_for_reading(job.reference);
  if (!candidate.empty()) job.defines_kernel = defines_kernel(read_file(job.candidate));
  if (const fs::path graph = resolve(job.options["emit-graph"]); !graph.empty()) {
    check_outputs({{"--emit-graph", graph, OutputKind::graph}}, {job.reference, job.candidate});
    job.options["emit-graph"] = graph;
  }
  return job;
}

std::string digest_of(const Job& job) {
  return sha256_of_text(sha256_of_file(job.reference) + sha256_of_file(job.candidate) +
                        line_of(job.options));
}

void record_job(Recording& recording, const Job& job, Json result, const JudgingOptions& judging) {
  if (result.contains("error")) throw Failure(result["error"].get<std::string>());
  const fs::path candidate_logs = logs_of(result, "candidate");
  const fs::path baseline_logs = logs_of(result, "baseline");
  result["baseline"] = job.options["baseline"];
  result["metric"] = job.options["metric"];
  result["defines_kernel"] = job.defines_kernel;

  trace::RunBegin run{trace::role::kGate,
                      {"gate", job.reference, job.candidate},
                      evidence_of(true),
                      job.provenance,
                      judging.saved};
  if (job.options[trace::option::kRequireCustomKernel].get<bool>())
    run.options.push_back({trace::option::kRequireCustomKernel, ""});
  recording.add_run(std::move(run), candidate_logs,
                    {trace::Attachment{trace::attachment::kGateResult, result.dump()}}, {});
  if (!baseline_logs.empty()) recording.add_run({trace::role::kBaseline}, baseline_logs, {}, {});
}

}  // namespace gaia::cli
