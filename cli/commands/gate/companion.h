// A Python program that serves `gate`, with JSON lines both ways over a socket. It ends with this
// object or with gaia-trace, and so does every process that it has started.
#pragma once

#include <poll.h>

#include <chrono>
#include <optional>

#include "cli/os/keeper.h"
#include "cli/os/line_reader.h"
#include "cli/os/signal_inbox.h"
#include "cli/os/workspace.h"
#include "cli/render/json.h"

namespace gaia::cli {

// The companion has said why it cannot serve at all.
class Refusal : public Failure {
 public:
  using Failure::Failure;
};

class Companion {
 public:
  // `name` is for messages. The command gets the descriptor of its socket as a last argument. This
  // forks, so it comes before any thread or lock.
  Companion(std::string name, std::vector<std::string> command,
            std::vector<std::string> environment);

  // For the files that the two share.
  [[nodiscard]] const std::filesystem::path& folder() const { return workspace_.root(); }

  // It never blocks: what the socket does not take goes out in `wait`.
  void send(const Json& message);
  // The next message that has arrived. Throws where there will be no more.
  std::optional<Json> take();
  // Returns at news from the companion or from one of `others`, whose `revents` it sets, and within
  // a second. Throws Failure where gaia-trace is told to stop.
  void wait(std::vector<pollfd>& others);
  // Says that nothing more will come, and gives it that long to tidy up.
  void dismiss(std::chrono::milliseconds patience);

 private:
  void flush();

  std::string name_;
  Workspace workspace_;
  SignalInbox signals_;
  Descriptor socket_;
  LineReader messages_{-1};
  std::string unsent_;
  std::optional<Keeper> keeper_;
};

}  // namespace gaia::cli
