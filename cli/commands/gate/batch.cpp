#include "cli/commands/gate/batch.h"

#include <cstdio>
#include <map>
#include <memory>

#include "cli/commands/gate/batch_progress.h"
#include "cli/commands/gate/batch_results.h"
#include "cli/commands/gate/cluster/cluster_judges.h"
#include "cli/commands/gate/local_judges.h"
#include "cli/commands/gate/manifest.h"
#include "cli/commands/gate/sol_results.h"
#include "cli/commands/gate/suite.h"
#include "cli/record/provenance.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

bool wants_summaries(const JudgingOptions& judging) {
  return !judging.sarif_path.empty() || !judging.markdown_path.empty();
}

void prepare_summaries(const GateOptions& options) {
  JudgingOptions summaries = options.judging;
  // The results are added to, and so are no report that is replaced.
  const std::string results = std::exchange(summaries.json_path, "");
  if (summaries.has_report_on_stdout() &&
      (results.empty() || results == "-" || options.acknowledges))
    throw Failure("a batch's lines go to stdout; give --sarif and --markdown a file");
  check_files(summaries, {}, {options.manifest, results});
  empty_reports(summaries);
}

class Batch {
 public:
  Batch(const GateOptions& options, Descriptor manifest)
      : options_(options),
        defaults_(parse_job_options(options.job)),
        manifest_file_(std::move(manifest)),
        judges_(start_judges()),
        results_(options.judging.json_path,
                 {.standings = options.is_suite(), .reports = wants_summaries(options.judging)}),
        sol_results_(options.sol_results_path),
        manifest_(manifest_file_.get(),
                  options.manifest == "-" ? fs::path() : fs::path(options.manifest).parent_path(),
                  defaults_, backlog_) {
    if (options.trace_path.empty()) return;
    std::error_code error;
    fs::create_directories(options.trace_path, error);
    if (error) throw Failure("cannot make the folder " + options.trace_path, error.value());
  }

  int run() {
    for (;; wait()) {
      take_entries();
      while (const std::optional<Judgement> judgement = judges_->take()) finish(*judgement);
      hand_over();
      if (manifest_.is_exhausted() && waiting_ == 0 && pending_.empty()) break;
    }
    progress_.hide();
    write_summaries(results_.reports(), options_.judging);
    return results_.exit_code();
  }

  [[nodiscard]] const BatchResults& results() const { return results_; }

 private:
  struct Pending {
    Json id;
    std::string job_digest;
  };

  std::unique_ptr<Judges> start_judges() {
    if (options_.ray.empty()) return std::make_unique<LocalJudges>(options_);
    return std::make_unique<ClusterJudges>(options_, [this](const std::string& warning) {
      progress_.hide();
      std::fprintf(stderr, "gaia-trace: warning: %s\n", printable(warning).c_str());
    });
  }

  void wait() {
    progress_.show(results_.counts(), listed_);
    // A pipe says so when its reader has gone, and then nobody wants the rest.
    std::vector<pollfd> others{{results_.goes_to_stdout() ? STDOUT_FILENO : -1, 0, 0},
                               {manifest_.descriptor(), POLLIN, 0}};
    judges_->wait(others);
    if (others.front().revents != 0) throw Failure("cannot write the results", EPIPE);
  }

  void take_entries() {
    for (const ManifestEntry& entry : manifest_.take()) {
      ++listed_;
      if (options_.acknowledges) {
        progress_.hide();
        write_json_line(STDOUT_FILENO, {{"id", entry.id}, {"taken", entry.fault.empty()}});
      }
      if (entry.fault.empty()) {
        ++waiting_;
      } else {
        add_result(entry.id, error_line(entry.fault));
      }
    }
  }

  void hand_over() {
    for (; waiting_ > 0 && judges_->has_room(); --waiting_) {
      ListedJob next = backlog_.pop();
      const std::string digest = digest_of(next.job);
      const auto has_settled = [&](const std::string& machine) {
        return results_.settles(next.id, next.job, sha256_of_text(digest + machine));
      };
      if (std::ranges::any_of(judges_->machines(), has_settled)) continue;
      pending_.emplace(++submitted_, Pending{next.id, digest});
      judges_->submit({submitted_, std::move(next.job), trace_path(next.id)});
    }
  }

  // An id may hold anything, so what is no plain name is told apart by its hash.
  [[nodiscard]] fs::path trace_path(const Json& id) const {
    if (options_.trace_path.empty()) return {};
    constexpr std::size_t kLongestName = 100;
    const std::string whole = name_of_id(id);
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

  void finish(const Judgement& judgement) {
    const Pending done = std::move(pending_.at(judgement.number));
    pending_.erase(judgement.number);
    Json line = judgement.line;
    if (!judgement.machine.empty())
      line["job_digest"] = sha256_of_text(done.job_digest + judgement.machine);
    try {
      sol_results_.add(judgement.sol_lines);
    } catch (const Failure& fault) {
      line = error_line(fault.what());
    }
    add_result(done.id, line);
    progress_.count_judged();
  }

  void add_result(const Json& id, const Json& rest) {
    Json line{{"id", id}};
    line.update(rest);
    progress_.hide();
    results_.add(line);
  }

  const GateOptions& options_;
  Json defaults_;
  Descriptor manifest_file_;
  BatchProgress progress_;
  // They fork, so they come before the lock on the results and the manifest's thread.
  std::unique_ptr<Judges> judges_;
  BatchResults results_;
  SolResults sol_results_;
  Backlog backlog_;
  Manifest manifest_;
  std::size_t listed_ = 0;
  std::size_t waiting_ = 0;  // in the backlog, and acknowledged
  std::size_t submitted_ = 0;
  std::map<std::size_t, Pending> pending_;
};

}  // namespace

int run_batch(const GateOptions& options) {
  prepare_summaries(options);
  if (!options.is_suite()) return Batch(options, open_manifest(options.manifest)).run();
  const Suite suite(options.reference, options.candidate);
  Batch batch(options, suite.manifest());
  const int exit_code = batch.run();
  std::fputs(suite.table(batch.results().standings()).c_str(), stderr);
  return exit_code;
}

}  // namespace gaia::cli
