#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>

#include "cli/os/descriptor.h"

namespace gaia::cli {

// While it lives, requests to stop arrive on a descriptor, and a broken pipe gives only an error.
// Inboxes may nest: a request waits until one of them reads it, or the outermost ends.
class SignalInbox {
 public:
  SignalInbox() {
    sigset_t handled;
    sigemptyset(&handled);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
      // A blocked signal arrives even where it is ignored, as SIGHUP is under nohup.
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&handled, signal);
    }
    descriptor_ = Descriptor(signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
    pthread_sigmask(SIG_BLOCK, &handled, &outer_mask_);
    ++depth_;
  }
  ~SignalInbox() {
    if (--depth_ > 0) return;
    for (signalfd_siginfo request{}; next(request);) {
    }
    pthread_sigmask(SIG_SETMASK, &outer_mask_, nullptr);
  }
  SignalInbox(const SignalInbox&) = delete;
  SignalInbox& operator=(const SignalInbox&) = delete;

  bool next(signalfd_siginfo& request) {
    while (read(descriptor_.get(), &request, sizeof request) > 0) {
      if (request.ssi_signo != SIGPIPE) return true;
    }
    return false;
  }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

 private:
  static inline int depth_ = 0;

  sigset_t outer_mask_{};
  Descriptor descriptor_;
};

}  // namespace gaia::cli
