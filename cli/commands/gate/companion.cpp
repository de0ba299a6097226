#include "cli/commands/gate/companion.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "cli/commands/gate/job_options.h"
#include "cli/os/files.h"

namespace gaia::cli {
namespace {

constexpr std::size_t kMostQuotedBytes = 1000;
constexpr int kLongestWaitMs = 1000;

}  // namespace

Companion::Companion(std::string name, std::vector<std::string> command,
                     std::vector<std::string> environment)
    : name_(std::move(name)) {
  std::array ends{-1, -1};
  const int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_ = Descriptor(result < 0 ? result : ends[0], "socketpair");
  const Descriptor other_end(ends[1], "socketpair");
  messages_ = LineReader(socket_.get());
  command.push_back(std::to_string(other_end.get()));
  const Descriptor input(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
  const Descriptor output(
      open((folder() / "output").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
      (name_ + "'s output").c_str());

  keeper_.emplace(Launch{command.front(), command, std::move(environment), [&] {
                           // Ctrl-C is no failure of a candidate's.
                           setsid();
                           fcntl(other_end.get(), F_SETFD, 0);
                           dup2(input.get(), STDIN_FILENO);
                           dup2(output.get(), STDOUT_FILENO);
                           dup2(output.get(), STDERR_FILENO);
                         }});
}

void Companion::send(const Json& message) {
  unsent_ += line_of(message) + '\n';
  flush();
}

// Where the companion has ended, `take` says why.
void Companion::flush() {
  if (unsent_.empty()) return;
  const ssize_t sent =
      ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent >= 0) {
    unsent_.erase(0, static_cast<std::size_t>(sent));
  } else if (errno != EAGAIN) {
    unsent_.clear();
  }
}

std::optional<Json> Companion::take() {
  const std::optional<std::string> line = messages_.take();
  if (!line && !messages_.is_exhausted()) return std::nullopt;
  if (!line) {
    const std::string words = last_words(folder() / "output", kMostQuotedBytes);
    throw Failure(name_ + " ended unexpectedly" + (words.empty() ? "" : ": " + words));
  }
  Json message = Json::parse(*line, nullptr, false);
  if (!message.is_object())
    throw Failure(name_ + " sent a line that is no JSON: " + line->substr(0, kMostQuotedBytes));
  if (message.contains("fatal")) throw Refusal(message["fatal"].get<std::string>());
  return message;
}

void Companion::wait(std::vector<pollfd>& others) {
  std::vector<pollfd> sources = others;
  sources.push_back({signals_.descriptor(), POLLIN, 0});
  sources.push_back({keeper_->descriptor(), POLLIN, 0});
  sources.push_back({socket_.get(), unsent_.empty() ? short{POLLIN} : short{POLLIN | POLLOUT}, 0});
  poll(sources.data(), sources.size(), kLongestWaitMs);
  std::copy_n(sources.begin(), others.size(), others.begin());
  if (signalfd_siginfo request{}; signals_.next(request)) throw Failure("interrupted");
  // The companion's end does not show on the socket while another process holds that.
  keeper_->update();
  if (keeper_->status()) shutdown(socket_.get(), SHUT_RD);
  if ((sources.back().revents & ~POLLOUT) != 0) messages_.fill();
  flush();
}

void Companion::dismiss(std::chrono::milliseconds patience) {
  shutdown(socket_.get(), SHUT_RDWR);
  if (keeper_->status()) return;
  std::array<pollfd, 2> sources{
      {{keeper_->descriptor(), POLLIN, 0}, {signals_.descriptor(), POLLIN, 0}}};
  poll(sources.data(), sources.size(), static_cast<int>(patience.count()));
}

}  // namespace gaia::cli
