#include "cli/commands/gate/cluster/cluster_judges.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands/gate/cluster/node.h"
#include "cli/commands/gate/parcel.h"
#include "cli/os/files.h"
#include "cli/record/environment.h"
#include "cli/record/provenance.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kPatienceWithRelay{8};
constexpr std::size_t kMostTravellingFiles = 4 * kMostSourceFiles;

// The relay is this installation's own, whatever the interpreter has installed.
std::vector<std::string> relay_command(const GateOptions& options) {
  open_for_reading(private_folder() / "gaia_trace" / "_cluster" / "__init__.py");
  return {find_program(options.python), "-Bc",
          "import sys; sys.path[0] = sys.argv[1]; import gaia_trace._cluster as c; c.main()",
          private_folder()};
}

// A candidate may ask for anything. Confinement would keep it from the memory and environment of
// this machine's processes, so those stay here.
bool may_travel(const fs::path& path) {
  std::error_code absent;
  const fs::path real = fs::canonical(path, absent);
  return !absent && !real.native().starts_with("/proc/") && access(real.c_str(), R_OK) == 0;
}

// It is read in place when the job is sent.
void add_unforeseen(Job& job, const fs::path& path) {
  const std::string fingerprint = fingerprint_of(path);
  if (fingerprint.empty()) return;
  job.files.emplace(path, SourceFile{fingerprint});
  // The judge sees the reference's files, and the candidate sees those too.
  job.reference_sources.files.insert(path);
}

std::set<fs::path> read_for(const Job& job, const Json& sought) {
  std::set<fs::path> read;
  for (const auto& [path, file] : job.files) {
    if (!file.bytes) read.insert(path);
  }
  for (const Json& each : sought) {
    if (!each.at("fingerprint").get<std::string>().empty())
      read.emplace(each.at("path").get<std::string>());
  }
  return read;
}

}  // namespace

ClusterJudges::ClusterJudges(const GateOptions& options, Warn warn)
    : relay_("the relay to Ray", relay_command(options), plain_environment()),
      warn_(std::move(warn)) {
  relay_.send({{"address", options.ray},
               {"device", options.device},
               {"tool", fs::read_symlink("/proc/self/exe")},
               {"version", "gaia-trace " GAIA_VERSION},
               {"work", relay_.folder()},
               {"settings", node_settings(options)}});
}

ClusterJudges::~ClusterJudges() {
  if (has_joined_) relay_.dismiss(kPatienceWithRelay);
}

// With more jobs than its judges hold, the relay can choose those whose reference is warm.
bool ClusterJudges::has_room() const { return away_.size() + judged_.size() < 2 * capacity_; }

fs::path ClusterJudges::folder_of(std::size_t number) const {
  return relay_.folder() / std::to_string(number);
}

void ClusterJudges::submit(Task task) {
  Job& job = task.job;
  std::string problem =
      sha256_of_text(digest_of(job, job.reference_sources) + line_of(job.options["workload"]));
  Away away{std::move(task), std::move(problem)};
  if (const auto known = unforeseen_.find(away.problem); known != unforeseen_.end()) {
    for (const fs::path& path : known->second) {
      if (!away.task.job.files.contains(path)) away.guessed.insert(path);
      add_unforeseen(away.task.job, path);
    }
  }
  send(std::move(away));
}

void ClusterJudges::send(Away away) {
  const std::size_t number = away.task.number;
  try {
    relay_.send({{"job", number},
                 {"folder", folder_of(number)},
                 {"problem", away.problem},
                 {"order",
                  {{"parcel", pack_job(away.task.job, folder_of(number))},
                   {"wants-trace", !away.task.trace.empty()}}}});
    away_.emplace(number, std::move(away));
  } catch (const std::runtime_error& fault) {
    end({number, error_line(fault.what())});
  }
}

std::optional<Judgement> ClusterJudges::take() {
  while (judged_.empty()) {
    const std::optional<Json> next = relay_.take();
    if (!next) return std::nullopt;
    const Json& message = *next;
    has_joined_ |= message.contains("joined");
    if (message.contains("warning")) warn_(message["warning"]);
    if (message.contains("job")) receive(message);
    if (!message.contains("machines")) continue;
    machines_ = message["machines"].get<std::vector<std::string>>();
    capacity_ = message.at("capacity");
  }
  Judgement judgement = std::move(judged_.front());
  judged_.pop_front();
  return judgement;
}

void ClusterJudges::wait(std::vector<pollfd>& others) {
  if (judged_.empty()) relay_.wait(others);
}

void ClusterJudges::receive(const Json& reply) {
  const std::size_t number = reply.at("job");
  Away away = std::move(away_.at(number));
  away_.erase(number);
  Judgement judgement{number};
  try {
    const bool has_misguessed = drop_changed_guesses(away);
    if (!has_misguessed && reply.contains("error"))
      throw Failure(reply["error"].get<std::string>());
    if (has_misguessed || add_lacking_files(away, reply)) {
      fs::remove_all(folder_of(number));
      return send(std::move(away));
    }
    Json line = reply.at("line");
    if (!line.contains("error")) {
      line["files"] = judged_files(away.task.job, read_for(away.task.job, reply.at("sought")));
      keep_outputs(away.task, line);
    }
    judgement = {number, std::move(line), reply.at("sol-lines"), reply.at("machine")};
  } catch (const std::runtime_error& fault) {
    judgement.line = error_line(fault.what());
  }
  judgement.line["node"] = reply.at("node");
  end(std::move(judgement));
}

// The job may have no use for such a file, and then its change must not cost the verdict.
bool ClusterJudges::drop_changed_guesses(Away& away) {
  Job& job = away.task.job;
  return std::erase_if(away.guessed, [&](const fs::path& path) {
           if (!has_changed_since(path, job.arrival)) return false;
           unforeseen_[away.problem].erase(path);
           job.reference_sources.files.erase(path);
           return job.files.erase(path) > 0;
         }) > 0;
}

// `sought` has the node's fingerprints, which are empty for what it did not find.
bool ClusterJudges::add_lacking_files(Away& away, const Json& reply) {
  Job& job = away.task.job;
  const std::size_t before = job.reference_sources.files.size();
  for (const Json& sought : reply.at("sought")) {
    const fs::path path = sought.at("path").get<std::string>();
    const std::string theirs = sought.at("fingerprint");
    const std::string ours = !theirs.empty() || may_travel(path) ? fingerprint_of(path) : "";
    if (theirs == ours) continue;
    if (ours.empty() || !may_travel(path)) {
      throw Failure(fmt::format(
          "{} was read from the disk of {}, and this machine has no such file, so there is no "
          "verdict. Put it here too, or install it as a package on the nodes",
          path.string(), reply.at("node").get<std::string>()));
    }
    add_unforeseen(job, path);
    // A reference that lacks a file is broken, and a candidate is only rejected.
    if (reply.at("line").contains("error")) unforeseen_[away.problem].insert(path);
  }
  if (job.files.size() > kMostTravellingFiles) {
    throw Failure(fmt::format(
        "the models open more than {} files, which is too many to send to a node; install them "
        "there as a package, or put them on a disk that every node has",
        kMostTravellingFiles));
  }
  return job.reference_sources.files.size() > before;
}

void ClusterJudges::keep_outputs(const Task& task, Json& line) const {
  const auto keep = [&](const char* name, const Output& output) {
    check_outputs({output}, {});
    write_file(output.path, read_file(folder_of(task.number) / name));
  };
  if (fs::exists(folder_of(task.number) / kGraphOfNode))
    keep(kGraphOfNode, {"--emit-graph", task.job.options["emit-graph"], OutputKind::graph});
  if (task.trace.empty()) return;
  keep(kTraceOfNode, {"-o", task.trace, OutputKind::trace});
  line["trace"] = task.trace;
}

void ClusterJudges::end(Judgement judgement) {
  std::error_code ignored;
  fs::remove_all(folder_of(judgement.number), ignored);
  judged_.push_back(std::move(judgement));
}

}  // namespace gaia::cli
