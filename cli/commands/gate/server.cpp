#include "cli/commands/gate/server.h"

#include "cli/os/files.h"
#include "cli/record/environment.h"
#include "cli/record/provenance.h"
#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// Each file goes to its own absolute path beneath `root`.
void write_copies(const SourceFiles& files, const fs::path& root) {
  for (const auto& [path, file] : files) {
    const fs::path copy = root / path.relative_path();
    fs::create_directories(copy.parent_path());
    if (!file.bytes) {
      fs::create_symlink(file.stand_in.empty() ? path : file.stand_in, copy);
      continue;
    }
    write_file(copy, *file.bytes);
    if (file.is_executable) fs::permissions(copy, fs::perms::owner_all);
  }
}

Json sources_json(const Job& job, const Sources& sources) {
  return {
      {"files", sources.files}, {"folders", sources.folders}, {"digest", digest_of(job, sources)}};
}

Json result_without_room(const std::string& why) {
  const Json cause{{"id", "disk-full"},
                   {"message", why + "; make room, or choose another disk with TMPDIR"},
                   {"retryable", true}};
  return {{"checks", Json::array()}, {"findings", Json::array()}, {"causes", Json::array({cause})}};
}

std::vector<std::string> server_command(const GateOptions& options) {
  const fs::path server = private_folder() / "harness" / "gate_server.py";
  open_for_reading(server);
  return {find_program(options.python), server};
}

// Without a log folder: a worker is recorded from when it names its own.
std::vector<std::string> server_environment(const GateOptions& options) {
  return options.device == "cpu" ? plain_environment()
                                 : traced_environment({{trace::kLightVariable, "1"}});
}

}  // namespace

GateServer::GateServer(const GateOptions& options)
    : server_("the harness", server_command(options), server_environment(options)) {
  if (!options.is_batch()) progress_.emplace();
  server_.send({{"gpus", options.gpus.empty() ? std::vector<std::string>{""} : options.gpus},
                {"device", options.device},
                {"confine", !options.is_unconfined},
                {"is-batch", options.is_batch()},
                {"jobs", options.jobs},
                {"work", server_.folder()}});
}

fs::path GateServer::folder_of(std::size_t number) const {
  return server_.folder() / std::to_string(number);
}

void GateServer::submit(std::size_t number, Job& job) {
  const fs::path folder = folder_of(number);
  job.provenance = gather_file_provenance({});
  for (const fs::path& path : {job.reference, job.candidate}) {
    if (!path.empty())
      job.provenance.push_back({"sha256:" + path.string(), job.files.at(path).fingerprint});
  }
  try {
    write_copies(job.files, folder / "sources");
  } catch (const std::runtime_error& error) {
    const Json result =
        is_out_of_space(errno) ? result_without_room(error.what()) : Json{{"error", error.what()}};
    unsubmitted_.push_back({number, result, ""});
    return;
  }
  server_.send({{"job", number},
                {"reference", job.reference},
                {"candidate", job.candidate},
                {"folder", folder},
                {"options", job.options},
                {"reference-sources", sources_json(job, job.reference_sources)},
                {"candidate-sources", sources_json(job, job.candidate_sources)}});
}

std::set<fs::path> GateServer::read_in_place(std::size_t number) const {
  std::set<fs::path> paths;
  std::ifstream list(folder_of(number) / "read-in-place");
  for (std::string path; std::getline(list, path, '\0');) paths.emplace(path);
  return paths;
}

void GateServer::discard(std::size_t number) const {
  std::error_code ignored;
  fs::remove_all(folder_of(number), ignored);
}

std::optional<GateServer::Result> GateServer::take() {
  if (!unsubmitted_.empty()) {
    Result result = std::move(unsubmitted_.front());
    unsubmitted_.pop_front();
    return result;
  }
  while (std::optional<Json> next = server_.take()) {
    Json& message = *next;
    if (message.contains("machine")) {
      machine_ = line_of(message["machine"]);
      capacity_ = message.at("capacity");
    }
    if (progress_ && message.contains("progress"))
      progress_->show("gate: " + message["progress"].get<std::string>());
    if (!message.contains("result")) continue;
    if (progress_) progress_->show("");
    return Result{message.at("job"), std::move(message["result"]), message.value("gpu", "")};
  }
  return std::nullopt;
}

GateServer::Result GateServer::await_result() {
  for (std::vector<pollfd> nothing_else;; wait(nothing_else)) {
    if (std::optional<Result> result = take()) return std::move(*result);
  }
}

}  // namespace gaia::cli
