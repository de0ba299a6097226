#include "cli/commands/gate/batch.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <map>
#include <set>

#include "cli/commands/gate/batch_results.h"
#include "cli/commands/gate/server.h"
#include "cli/os/files.h"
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

class Batch {
 public:
  explicit Batch(const GateOptions& options)
      : options_(options),
        defaults_(parse_job_options(options.job)),
        base_(options.manifest == "-" ? fs::path() : fs::path(options.manifest).parent_path()),
        manifest_file_(open_manifest(options.manifest)),
        manifest_(manifest_file_.get()),
        results_(options.judging.json_path) {
    if (options.trace_path.empty()) return;
    std::error_code error;
    fs::create_directories(options.trace_path, error);
    if (error) throw Failure("cannot make the folder " + options.trace_path, error.value());
  }

  int run() {
    const std::size_t most = kJobsAhead * std::max<std::size_t>(1, options_.gpus.size());
    for (;;) {
      for (std::optional<std::string> line; pending_.size() < most && (line = manifest_.take());)
        admit(*line);
      if (manifest_.is_exhausted() && pending_.empty()) break;
      const bool wants_more = !manifest_.is_exhausted() && pending_.size() < most;
      if (std::optional<GateServer::Result> result =
              server_.wait(wants_more ? manifest_.descriptor() : -1)) {
        finish(*result);
      } else {
        manifest_.fill();
      }
    }
    if (!has_entries_) throw Failure("the manifest lists no candidate");
    return results_.exit_code();
  }

 private:
  struct Pending {
    Json id;
    Job job;
    std::string digest;
  };

  static Descriptor open_manifest(const std::string& path) {
    if (path == "-") return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "cannot read the manifest"};
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) throw Failure("cannot read " + path, EISDIR);
    return {open(path.c_str(), O_RDONLY | O_CLOEXEC), ("cannot read " + path).c_str()};
  }

  // A faulty line gets its own result, and holds up no other.
  void admit(std::string line) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    ++line_number_;
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (line.find('\0') != std::string::npos) throw Failure("the manifest is not UTF-8 text");
    if (line.find_first_not_of(" \t\r") == std::string::npos) return;
    has_entries_ = true;
    const Json entry = Json::parse(line, nullptr, false);
    const Json id = entry.is_object() ? entry.value("id", Json()) : Json();
    try {
      Job job = job_of(entry, id);
      std::string digest = sha256_of_text(
          digest_of(job) + options_.device +
          (options_.judging.given(trace::option::kStrict) != nullptr ? " strict" : ""));
      if (results_.settles(id, digest)) return;
      const std::size_t number = server_.submit(job);
      pending_.emplace(number, Pending{id, std::move(job), std::move(digest)});
    } catch (const Failure& fault) {
      results_.add(
          error_result(id, fmt::format("line {} of the manifest: {}", line_number_, fault.what())));
    }
  }

  Job job_of(const Json& entry, const Json& id) {
    if (!entry.is_object()) throw Failure("it is no JSON object");
    if (!id.is_string() && !id.is_number_integer())
      throw Failure("it needs an `id`, a string or a whole number");
    if (!ids_.insert(line_of(id)).second) throw Failure("an earlier line has the same id");
    for (const auto& field : entry.items()) {
      if (!std::set<std::string>{"id", "reference", "candidate", "options"}.contains(field.key())) {
        throw Failure("`" + field.key() + "` is none of id, reference, candidate and options");
      }
    }
    for (const char* const key : {"reference", "candidate"}) {
      if (!entry.contains(key) || !entry[key].is_string() || entry[key].get<std::string>().empty())
        throw Failure(fmt::format("it needs a `{}`, the path of a file", key));
    }
    Json options = defaults_;
    if (entry.contains("options")) override_job_options(options, entry["options"]);
    return make_job(entry["reference"], entry["candidate"], std::move(options), base_);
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
    Json line{{"id", done.id}};
    try {
      Recording recording(symbolizer_);
      record_job(recording, done.job, std::move(result.content), options_.judging);
      const analysis::Report report = judge_trace(recording.model(), options_.judging).report;
      line["exit_code"] = exit_code_of(report.verdict);
      line.update(report_json(report));
      line["job_digest"] = done.digest;
      if (!options_.trace_path.empty()) {
        if (const int error = save_trace(recording.finish(), trace_path(done.id)))
          throw Failure("cannot write " + trace_path(done.id).string(), error);
        line["trace"] = trace_path(done.id);
      }
    } catch (const Failure& fault) {
      line = error_result(done.id, fault.what());
    }
    results_.add(line);
    server_.discard(result.number);
    symbolizer_.forget_programs();
  }

  const GateOptions& options_;
  Json defaults_;
  fs::path base_;
  Descriptor manifest_file_;
  LineReader manifest_;
  BatchResults results_;
  GateServer server_{options_};
  Symbolizer symbolizer_;
  std::map<std::size_t, Pending> pending_;
  std::set<std::string> ids_;
  std::size_t line_number_ = 0;
  bool has_entries_ = false;
};

}  // namespace

int run_batch(const GateOptions& options) { return Batch(options).run(); }

}  // namespace gaia::cli
