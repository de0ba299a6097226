#include "cli/commands/gate/batch.h"

#include <cstdio>
#include <map>

#include "cli/commands/gate/batch_results.h"
#include "cli/commands/gate/manifest.h"
#include "cli/commands/gate/server.h"
#include "cli/commands/gate/sol_results.h"
#include "cli/commands/gate/suite.h"
#include "cli/record/installation.h"
#include "cli/record/provenance.h"
#include "cli/record/trace_destination.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// So many are handed over for each GPU, and can build while it is busy.
constexpr std::size_t kJobsAhead = 4;

Json error_result(const Json& id, const std::string& message) {
  return {{"id", id},
          {"exit_code", kExitFailure},
          {"verdict", nullptr},
          {"speedup", nullptr},
          {"error", message}};
}

// What the verdicts of a batch depend on, besides their jobs and the machine.
std::string describe_judging(const GateOptions& options) {
  Json suppressions = Json::array();
  for (const analysis::Suppression& each : options.judging.suppressions)
    suppressions.push_back({each.rule ? static_cast<int>(*each.rule) : -1, each.glob});
  return line_of({options.device, options.is_unconfined,
                  options.judging.given(trace::option::kStrict) != nullptr, suppressions,
                  fingerprint_of("/proc/self/exe"),
                  fingerprint_of(private_folder() / "libgaia-trace-shim.so")});
}

class Batch {
 public:
  Batch(const GateOptions& options, Descriptor manifest)
      : options_(options),
        defaults_(parse_job_options(options.job)),
        manifest_file_(std::move(manifest)),
        server_(options),
        results_(options.judging.json_path),
        sol_results_(options.sol_results_path),
        manifest_(manifest_file_.get(),
                  options.manifest == "-" ? fs::path() : fs::path(options.manifest).parent_path(),
                  defaults_),
        judging_(describe_judging(options)) {
    if (options.trace_path.empty()) return;
    std::error_code error;
    fs::create_directories(options.trace_path, error);
    if (error) throw Failure("cannot make the folder " + options.trace_path, error.value());
  }

  int run() {
    for (;;) {
      take_entries();
      hand_over();
      if (manifest_.is_exhausted() && waiting_.empty() && pending_.empty())
        return results_.exit_code();
      if (std::optional<GateServer::Result> result = server_.wait(manifest_.descriptor()))
        finish(*result);
    }
  }

  [[nodiscard]] const BatchResults& results() const { return results_; }

 private:
  struct Pending {
    Json id;
    Job job;
    std::string digest;
  };

  void take_entries() {
    for (ManifestEntry& entry : manifest_.take()) {
      if (options_.acknowledges)
        write_json_line(STDOUT_FILENO, {{"id", entry.id}, {"taken", entry.job.has_value()}});
      if (entry.job) {
        waiting_.push_back({entry.id, std::move(*entry.job), ""});
      } else {
        results_.add(error_result(entry.id, entry.fault));
      }
    }
  }

  void hand_over() {
    const std::optional<std::string>& machine = server_.machine();
    if (!machine) return;
    const std::size_t most = kJobsAhead * std::max<std::size_t>(1, options_.gpus.size());
    for (; !waiting_.empty() && pending_.size() < most; waiting_.pop_front()) {
      Pending& next = waiting_.front();
      next.digest = sha256_of_text(digest_of(next.job) + judging_ + *machine);
      if (results_.settles(next.id, next.job, next.digest)) continue;
      const std::size_t number = server_.submit(next.job);
      pending_.emplace(number, std::move(next));
    }
  }

  // An id may hold anything, so what is no plain name is told apart by its hash.
  [[nodiscard]] fs::path trace_path(const Json& id) const {
    constexpr std::size_t kLongestName = 100;
    const std::string whole = id.is_string() ? id.get<std::string>() : line_of(id);
    std::string name = whole.substr(0, kLongestName);
    std::ranges::replace_if(
        name,
        [](unsigned char letter) {
          return std::isalnum(letter) == 0 && letter != '-' && letter != '_';
        },
        '_');
    if (name != whole || name.empty()) name += '.' + sha256_of_text(whole).substr(0, 8);
    return fs::path(options_.trace_path) / (name + ".gaiatrace");
  }

  void finish(GateServer::Result& result) {
    const Pending done = std::move(pending_.at(result.number));
    pending_.erase(result.number);
    Json line;
    try {
      line = result_line(done, result);
    } catch (const std::exception& fault) {
      line = error_result(done.id, fault.what());
    }
    // First, as the job's files may be what fills the disk.
    server_.discard(result.number);
    results_.add(line);
    symbolizer_.forget_programs();
  }

  Json result_line(const Pending& done, GateServer::Result& result) {
    Json files = judged_files(done.job, server_.read_in_place(result.number));
    const Json rows = result.content.value("workloads", Json::array());
    Recording recording(symbolizer_);
    record_job(recording, done.job, std::move(result.content), options_.judging);
    const analysis::Report report = judge_trace(recording.model(), options_.judging).report;
    Json line{{"id", done.id}, {"exit_code", exit_code_of(report.verdict)}};
    line.update(report_json(report));
    line["job_digest"] = done.digest;
    line["files"] = std::move(files);
    if (!options_.trace_path.empty()) {
      if (const int error = save_trace(recording.finish(), trace_path(done.id)))
        throw Failure("cannot write " + trace_path(done.id).string(), error);
      line["trace"] = trace_path(done.id);
    }
    sol_results_.add(rows, report);
    return line;
  }

  const GateOptions& options_;
  Json defaults_;
  Descriptor manifest_file_;
  // It forks, so it comes before the lock on the results and the manifest's thread.
  GateServer server_;
  BatchResults results_;
  SolResults sol_results_;
  Manifest manifest_;
  std::string judging_;
  Symbolizer symbolizer_;
  std::deque<Pending> waiting_;
  std::map<std::size_t, Pending> pending_;
};

}  // namespace

int run_batch(const GateOptions& options) {
  if (!options.is_suite()) return Batch(options, open_manifest(options.manifest)).run();
  const Suite suite(options.reference, options.candidate);
  Batch batch(options, suite.manifest());
  const int exit_code = batch.run();
  std::fputs(suite.table(batch.results().standings()).c_str(), stderr);
  return exit_code;
}

}  // namespace gaia::cli
