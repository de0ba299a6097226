#include "cli/commands/gate/server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "cli/os/files.h"
#include "cli/record/environment.h"
#include "cli/record/provenance.h"
#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostQuotedBytes = 1000;

// Each file goes to its own absolute path beneath `root`.
void write_copies(const SourceFiles& files, const fs::path& root) {
  for (const auto& [path, file] : files) {
    const fs::path copy = root / path.relative_path();
    fs::create_directories(copy.parent_path());
    if (!file.bytes) {
      fs::create_symlink(path, copy);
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

}  // namespace

GateServer::GateServer(const GateOptions& options) {
  std::array ends{-1, -1};
  const int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_ = Descriptor(result < 0 ? result : ends[0], "socketpair");
  messages_ = LineReader(socket_.get());
  start(options, Descriptor(ends[1], "socketpair").get());
  send({{"gpus", options.gpus.empty() ? std::vector<std::string>{""} : options.gpus},
        {"device", options.device},
        {"confine", !options.is_unconfined},
        {"is-batch", options.is_batch()},
        {"work", workspace_.root()}});
}

void GateServer::start(const GateOptions& options, int socket) {
  const fs::path server = private_folder() / "harness" / "gate_server.py";
  open_for_reading(server);
  std::vector<std::string> command{find_program(options.python), server, std::to_string(socket)};
  // Without a log folder: a worker is recorded from when it names its own.
  std::vector<std::string> environment = options.device == "cpu"
                                             ? plain_environment()
                                             : traced_environment({{trace::kLightVariable, "1"}});
  const Descriptor input(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
  const Descriptor output(
      open((workspace_.root() / "output").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
      "the harness's output");

  server_.emplace(Launch{command.front(), command, std::move(environment), [&] {
                           // Ctrl-C is no failure of a candidate's.
                           setsid();
                           fcntl(socket, F_SETFD, 0);
                           dup2(input.get(), STDIN_FILENO);
                           dup2(output.get(), STDOUT_FILENO);
                           dup2(output.get(), STDERR_FILENO);
                         }});
}

fs::path GateServer::folder_of(std::size_t number) const {
  return workspace_.root() / std::to_string(number);
}

std::size_t GateServer::submit(Job& job) {
  const fs::path folder = folder_of(++jobs_);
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
    unsubmitted_.push_back({jobs_, result});
    return jobs_;
  }
  send({{"job", jobs_},
        {"reference", job.reference},
        {"candidate", job.candidate},
        {"folder", folder},
        {"options", job.options},
        {"reference-sources", sources_json(job, job.reference_sources)},
        {"candidate-sources", sources_json(job, job.candidate_sources)}});
  return jobs_;
}

std::set<fs::path> GateServer::read_in_place(std::size_t number) const {
  std::set<fs::path> paths;
  std::ifstream list(folder_of(number) / "read-in-place");
  for (std::string path; std::getline(list, path, '\0');) paths.emplace(path);
  return paths;
}

void GateServer::discard(std::size_t number) {
  std::error_code ignored;
  fs::remove_all(folder_of(number), ignored);
}

// Where the server has ended, the next `wait` says why.
void GateServer::send(const Json& message) {
  const std::string line = line_of(message) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::optional<GateServer::Result> GateServer::take_result() {
  if (!unsubmitted_.empty()) {
    Result result = std::move(unsubmitted_.front());
    unsubmitted_.pop_front();
    return result;
  }
  while (const std::optional<std::string> line = messages_.take()) {
    Json message = Json::parse(*line, nullptr, false);
    if (!message.is_object())
      throw Failure("the harness sent a line that is no JSON: " +
                    line->substr(0, kMostQuotedBytes));
    if (message.contains("fatal")) throw Failure(message["fatal"].get<std::string>());
    if (message.contains("machine")) machine_ = line_of(message["machine"]);
    if (message.contains("progress"))
      progress_.show("gate: " + message["progress"].get<std::string>());
    if (!message.contains("result")) continue;
    progress_.show("");
    return Result{message.at("job"), std::move(message["result"])};
  }
  return std::nullopt;
}

std::optional<GateServer::Result> GateServer::wait(int other) {
  for (const bool knew_machine = machine_.has_value();;) {
    if (std::optional<Result> result = take_result()) return result;
    if (machine_ && !knew_machine) return std::nullopt;
    if (messages_.is_exhausted()) report_end();
    std::array<pollfd, 4> sources{{{socket_.get(), POLLIN, 0},
                                   {signals_.descriptor(), POLLIN, 0},
                                   {other, POLLIN, 0},
                                   {server_->descriptor(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), -1);
    if (signalfd_siginfo request{}; signals_.next(request)) throw Failure("interrupted");
    // The server's end does not show on the socket while another process holds that.
    server_->update();
    if (server_->status()) shutdown(socket_.get(), SHUT_RD);
    if (sources[0].revents != 0) {
      messages_.fill();
    } else if (sources[2].revents != 0) {
      return std::nullopt;
    }
  }
}

void GateServer::report_end() const {
  const std::string words = last_words(workspace_.root() / "output", kMostQuotedBytes);
  throw Failure("the harness ended unexpectedly" + (words.empty() ? "" : ": " + words));
}

}  // namespace gaia::cli
