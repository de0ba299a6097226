#include "cli/commands/gate/job.h"

#include <array>

#include "cli/commands/gate/source_names.h"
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
  const Json timings = timings_of(result);
  const Json::json_pointer logs("/0/" + std::string(worker) + "/logs");
  return timings.contains(logs) ? timings[logs].get<std::string>() : "";
}

// A problem that is a folder is known by the file that heads it.
fs::path problem_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return path;
  for (const char* const name : {"task.yml", "definition.json"}) {
    if (fs::exists(path / name, ignored)) return path / name;
  }
  throw Failure("the problem " + path.string() +
                " is in no known format: the folder has neither a task.yml nor a definition.json");
}

// Where the harness lays the user's files out for a worker (server/worker_home.py).
fs::path view_of(const fs::path& logs, const std::string& worker) {
  std::error_code ignored;
  return fs::weakly_canonical(logs.parent_path(), ignored) / (worker + "-home") / "files";
}

// A text has the same path in every job, so that its reference stays warm and findings read alike.
constexpr std::string_view kFolderOfTexts = "/inline/";

fs::path path_of_text(const char* role, const fs::path& name) {
  if (name.empty() || name != name.filename() || name == "." || name == ".." ||
      name.native().find('\0') != std::string::npos)
    throw Failure(line_of(name) + " is no name for a file");
  return fs::path(kFolderOfTexts) / role / name;
}

SourceFile take_model(const fs::path& path, const GivenModel& given) {
  return given.text ? hold_bytes(*given.text) : hold_file(path);
}

void take_files(Job& job, const GivenModel& reference, const GivenModel& candidate) {
  // The candidate comes first, as a loop rewrites it soonest.
  if (!job.candidate.empty())
    job.files.emplace(job.candidate, take_model(job.candidate, candidate));
  job.files.emplace(job.reference, take_model(job.reference, reference));
  if (!job.candidate.empty()) {
    job.candidate_sources = take_sources(job.candidate, job.files);
    job.defines_kernel = defines_kernel(*job.files.at(job.candidate).bytes);
  }
  job.reference_sources = take_sources(job.reference, job.files);
  for (const auto& [path, file] : job.files) {
    if (is_source_code(path) && !path.native().starts_with(kFolderOfTexts) &&
        has_changed_since(path, job.arrival)) {
      throw Failure(path.string() +
                    " changed while it was being taken; a loop that reuses a file can wait for "
                    "--acknowledge");
    }
  }
}

}  // namespace

Job make_job(const GivenModel& reference, const GivenModel& candidate, Json options,
             const fs::path& base, WallTime arrival) {
  const auto resolve = [&](const std::string& path) {
    return path.empty() ? fs::path() : fs::absolute(base / path).lexically_normal();
  };
  Job job;
  job.reference = reference.text ? path_of_text("reference", reference.name)
                                 : problem_file(resolve(reference.name));
  job.candidate =
      candidate.text ? path_of_text("candidate", candidate.name) : resolve(candidate.name);
  job.options = std::move(options);
  job.arrival = arrival;
  take_files(job, reference, candidate);
  if (const fs::path graph = resolve(job.options["emit-graph"]); !graph.empty()) {
    check_outputs({{"--emit-graph", graph, OutputKind::graph}}, {job.reference, job.candidate});
    job.options["emit-graph"] = graph;
  }
  return job;
}

std::string digest_of(const Job& job, const Sources& sources) {
  std::string text;
  for (const fs::path& path : sources.files)
    text += path.string() + '\0' + job.files.at(path).fingerprint + '\0';
  return sha256_of_text(text);
}

std::string digest_of(const Job& job) {
  return sha256_of_text(
      line_of({job.reference, digest_of(job, job.reference_sources), job.candidate,
               digest_of(job, job.candidate_sources), job.options}));
}

Json judged_files(const Job& job, std::set<fs::path> read_in_place) {
  Json files = Json::object();
  for (const auto& [path, file] : job.files) {
    files[path.string()] = file.fingerprint;
    // A compiler may follow the link to it, unseen by the harness.
    if (!file.bytes && file.stand_in.empty() && is_native_code(path.native()))
      read_in_place.insert(path);
  }
  for (const Sources* const sources : {&job.reference_sources, &job.candidate_sources})
    read_in_place.insert(sources->exposed.begin(), sources->exposed.end());
  for (const fs::path& path : read_in_place) {
    if (!job.files.contains(path)) files[path.string()] = fingerprint_of(path);
    if (has_changed_since(path, job.arrival)) {
      throw Failure(path.string() +
                    " was read in place, and has changed since the job came in, so there is no "
                    "verdict. Leave it alone until the result, or name it in quotes, relative to "
                    "__file__, so that it is copied");
    }
  }
  return files;
}

void record_job(Recording& recording, const Job& job, Json result, const JudgingOptions& judging) {
  if (result.contains("error")) throw Failure(result["error"].get<std::string>());
  const fs::path candidate_logs = logs_of(result, "candidate");
  const fs::path baseline_logs = logs_of(result, "baseline");
  // The report does not show it, so the trace does not keep it.
  if (result.contains("workloads")) {
    for (Json& row : result["workloads"]) row.erase("line-head");
  }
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
  recording.name_originals(view_of(candidate_logs, "candidate"));
  recording.add_run(std::move(run), candidate_logs,
                    {trace::Attachment{trace::attachment::kGateResult, result.dump()}}, {});
  recording.name_originals(view_of(baseline_logs, "baseline"));
  if (!baseline_logs.empty()) recording.add_run({trace::role::kBaseline}, baseline_logs, {}, {});
}

}  // namespace gaia::cli
