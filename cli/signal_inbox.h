#pragma once

#include <sys/signalfd.h>

#include <csignal>

#include "cli/descriptor.h"

namespace gaia::cli {

// While it lives, this process's signals arrive on a descriptor.
class SignalInbox {
 public:
  SignalInbox() {
    sigset_t handled;
    sigemptyset(&handled);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
      sigaddset(&handled, signal);
    }
    // Where it is inherited as ignored, no exit status could be collected.
    std::signal(SIGCHLD, SIG_DFL);
    original_mask();
    pthread_sigmask(SIG_BLOCK, &handled, &outer_mask_);
    descriptor_ = Descriptor(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
  }
  ~SignalInbox() {
    for (signalfd_siginfo signal{}; next(signal);) {
    }
    pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr);
  }
  SignalInbox(const SignalInbox&) = delete;
  SignalInbox& operator=(const SignalInbox&) = delete;

  bool next(signalfd_siginfo& signal) {
    return read(descriptor_.get(), &signal, sizeof signal) > 0;
  }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  // From before the first inbox, for a child to start with.
  static const sigset_t& original_mask() {
    static const sigset_t mask = [] {
      sigset_t current{};
      pthread_sigmask(SIG_BLOCK, nullptr, &current);
      return current;
    }();
    return mask;
  }

 private:
  sigset_t outer_mask_{};
  Descriptor descriptor_;
};

}  // namespace gaia::cli
