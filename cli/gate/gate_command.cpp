// gaia-trace gate REFERENCE.py CANDIDATE.py
#include <set>

#include "cli/commands.h"
#include "cli/files.h"
#include "cli/gate/batch.h"
#include "cli/gate/harness.h"
#include "cli/live_trace.h"

namespace gaia::cli {
namespace {

void check_usage(const GateOptions& options) {
  const std::set<std::string> gpus(options.gpus.begin(), options.gpus.end());
  if (gpus.size() != options.gpus.size() || gpus.contains(""))
    throw Failure("--gpus takes a list of different GPUs, such as 0,1");
  if (!options.manifest.empty() && !options.reference.empty())
    throw Failure("--batch takes its files from the manifest, and no others");
  if (options.manifest.empty() && options.reference.empty())
    throw Failure(
        "gate needs REFERENCE.py and CANDIDATE.py, or --batch; see `gaia-trace gate --help`");
  if (!options.manifest.empty() && !options.judging.html_path.empty())
    throw Failure("--html takes one candidate: save a batch's traces with -o, and analyze one");
  for (const std::string& input : {options.reference, options.candidate, options.manifest}) {
    check_spared(input, "-o", options.trace_path);
    check_spared(input, "--json", options.judging.json_path);
    check_spared(input, "--html", options.judging.html_path);
  }
}

int run_one(const GateOptions& options) {
  Job job = make_job(options.reference, options.candidate, parse_job_options(options.job), {});
  const bool only_graph = options.candidate.empty();
  if (only_graph && job.options["emit-graph"].get<std::string>().empty())
    throw Failure("gate needs CANDIDATE.py, or --emit-graph");
  const auto record = [&](Recording& recording) {
    Harness harness(options);
    harness.submit(job);
    record_job(recording, job, harness.wait().value_or(Harness::Result{}).content, options.judging);
  };
  if (only_graph) {
    Symbolizer symbolizer;
    Recording recording(symbolizer);
    record(recording);
    return 0;
  }
  check_trace_writable(options.trace_path);
  LiveTrace trace(options.trace_path, job.candidate.stem(), options.judging);
  record(trace.recording());
  return trace.save_and_report(options.judging);
}

}  // namespace

int gate_command(GateOptions options) {
  check_usage(options);
  prepare(options.judging);
  return options.manifest.empty() ? run_one(options) : run_batch(options);
}

}  // namespace gaia::cli
