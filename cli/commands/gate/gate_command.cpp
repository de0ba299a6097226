// gaia-trace gate PROBLEM CANDIDATE
#include <set>

#include "cli/commands/gate/batch.h"
#include "cli/commands/gate/batch_results.h"
#include "cli/commands/gate/cluster/node.h"
#include "cli/commands/gate/server.h"
#include "cli/commands/gate/sol_results.h"
#include "cli/commands/live_trace.h"
#include "cli/commands/shared_options.h"
#include "cli/os/files.h"

namespace gaia::cli {
namespace {

constexpr int kMostJobsAtOnce = 32;

void check_usage(const GateOptions& options) {
  const std::set<std::string> gpus(options.gpus.begin(), options.gpus.end());
  if (gpus.size() != options.gpus.size() || gpus.contains(""))
    throw Failure("--gpus takes a list of different GPUs, such as 0,1");
  if (!options.manifest.empty() && !options.reference.empty())
    throw Failure("--batch takes its files from the manifest, and no others");
  if (options.manifest.empty() && options.reference.empty())
    throw Failure("gate needs a PROBLEM and a CANDIDATE, or --batch; see `gaia-trace gate --help`");
  if (options.is_batch() && !options.judging.html_path.empty())
    throw Failure("--html takes one candidate: save a batch's traces with -o, and analyze one");
  if (options.manifest.empty() && options.acknowledges)
    throw Failure("--acknowledge needs --batch");
  if (options.jobs != 0 && !options.is_batch())
    throw Failure("--jobs needs --batch, or a KernelBench run folder");
  if (!options.ray.empty() && !options.is_batch())
    throw Failure("--ray needs --batch, or a KernelBench run folder");
  if (!options.ray.empty() && !options.gpus.empty()) {
    throw Failure(
        "--ray uses every free GPU of the cluster, and takes no --gpus; set CUDA_VISIBLE_DEVICES "
        "where Ray is started");
  }
  for (const std::string& input : {options.reference, options.candidate, options.manifest}) {
    check_spared(input, "-o", options.trace_path);
    check_spared(input, "--json", options.judging.json_path);
    check_spared(input, "--html", options.judging.html_path);
    check_spared(input, "--sol-results", options.sol_results_path);
  }
  for (const std::string& other :
       {options.judging.json_path, options.judging.html_path, options.judging.sarif_path,
        options.judging.markdown_path, options.trace_path}) {
    if (!other.empty() && !options.sol_results_path.empty() &&
        std::filesystem::weakly_canonical(std::filesystem::absolute(other)) ==
            std::filesystem::weakly_canonical(std::filesystem::absolute(options.sol_results_path)))
      throw Failure("--sol-results needs a file of its own");
  }
}

int run_one(const GateOptions& options) {
  Job job = make_job({options.reference}, {options.candidate}, parse_job_options(options.job), {},
                     std::chrono::system_clock::now());
  const bool only_graph = options.candidate.empty();
  if (only_graph && job.options["emit-graph"].get<std::string>().empty())
    throw Failure("gate needs a CANDIDATE, or --emit-graph");
  if (!options.sol_results_path.empty() && job.reference.extension() != ".json")
    throw Failure("--sol-results needs a problem with a definition.json");
  Json rows;
  const auto record = [&](Recording& recording) {
    GateServer harness(options);
    harness.submit(1, job);
    GateServer::Result result = harness.await_result();
    judged_files(job, harness.read_in_place(result.number));
    rows = result.content.value("workloads", Json::array());
    record_job(recording, job, std::move(result.content), options.judging);
  };
  if (only_graph) {
    Symbolizer symbolizer;
    Recording recording(symbolizer);
    record(recording);
    return 0;
  }
  check_holds_no_results(options.judging.json_path);
  check_trace_writable(options.trace_path);
  check_files(options.judging,
              {{"-o", options.trace_path, OutputKind::trace},
               {"--emit-graph", job.options["emit-graph"].get<std::string>(), OutputKind::graph}},
              {job.reference, job.candidate});
  const SolResults sol_results(options.sol_results_path);
  LiveTrace trace(options.trace_path, job.candidate.stem(), options.judging);
  record(trace.recording());
  if (!options.sol_results_path.empty())
    sol_results.add(
        sol_lines(rows, judge_trace(trace.recording().model(), options.judging).report));
  return trace.save_and_report(options.judging);
}

int gate_command(GateOptions options) {
  if (options.is_node) return serve_as_node(std::move(options));
  check_usage(options);
  prepare(options.judging);
  return options.is_batch() ? run_batch(options) : run_one(options);
}

}  // namespace

Action declare_gate(CLI::App& app) {
  app.description(
      "Checks a candidate's results against a PyTorch reference, and then whether its speed-up is "
      "real.");
  app.footer(R"(Examples:
  gaia-trace gate reference.py candidate.py
  gaia-trace gate --baseline eager --dynamic batch_size=1:512 reference.py candidate.py
  gaia-trace gate --workload benchmark matmul_py/ submission.py
  gaia-trace gate KernelBench/ runs/first/ --json results.jsonl
  gaia-trace gate --batch manifest.jsonl --gpus 0,1 --json results.jsonl
  gaia-trace gate --batch manifest.jsonl --ray auto --json results.jsonl)");
  const auto held = std::make_shared<GateOptions>();
  GateOptions& options = *held;
  app.add_option("PROBLEM", options.reference,
                 "A KernelBench file, or a folder with a task.yml or a definition.json");
  app.add_option("CANDIDATE", options.candidate,
                 "A Python, .cu or solution JSON file, or a KernelBench run folder");
  app.add_option("--batch", options.manifest,
                 "Judge the candidates that this file lists; - is stdin")
      ->type_name("MANIFEST");
  app.add_flag("--acknowledge", options.acknowledges,
               "Say on stdout when a line's files have been taken, and may be rewritten");
  app.add_option("--gpus", options.gpus, "The GPUs to use, counted within CUDA_VISIBLE_DEVICES")
      ->type_name("0,1")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--ray", options.ray,
                 "Judge a batch on every GPU of this Ray cluster; local starts one here")
      ->type_name("ADDRESS");
  // An empty group hides it: only the cluster's actors pass it.
  app.add_flag("--node", options.is_node)->group("");
  app.add_option(
         "--jobs", options.jobs,
         "Check up to so many of a batch at once on each GPU; by default as the cores allow")
      ->type_name("N")
      ->check(CLI::Range(1, kMostJobsAtOnce).description(""));
  app.add_option("--python", options.python, "The interpreter, with PyTorch installed")
      ->capture_default_str();
  app.add_option("--device", options.device, "cpu checks results only, and never passes")
      ->check(CLI::IsMember({"cuda", "cpu"}));
  app.add_flag("--no-confine", options.is_unconfined,
               "Let the candidate write anywhere, use TCP and signal other processes");
  app.add_option("-o,--output", options.trace_path,
                 "Save the trace here; for a batch, in this folder")
      ->type_name("TRACE");
  app.add_option("--sol-results", options.sol_results_path,
                 "Add a line for each workload to this file, in SOL-ExecBench's format")
      ->type_name("FILE");
  add_report_options(app, options.judging);
  for (const JobOption& option : job_options()) {
    const std::string name = "--" + std::string(option.name);
    const auto take = [&options, &option](const std::string& value) {
      options.job.push_back({option.name, value});
    };
    if (option.kind == JobOption::Kind::flag) {
      app.add_flag_callback(
          name, [take] { take("true"); }, option.help);
    } else {
      app.add_option(name, option.help)
          ->type_name(option.values)
          ->expected(1)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->each(take);
    }
  }
  return [held](const Words& /*program*/) { return gate_command(*held); };
}

}  // namespace gaia::cli
