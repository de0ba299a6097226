#pragma once

#include <pthread.h>

namespace gaia::shim {

// `open`, `read` and their kin act on a pending pthread_cancel, which would unwind through the
// shim.
class Uncancellable {
 public:
  explicit Uncancellable(bool is_needed = true) {
    if (is_needed) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_);
  }
  // An asynchronous cancellation that has had to wait unwinds from here.
  ~Uncancellable() noexcept(false) {
    if (previous_ == PTHREAD_CANCEL_ENABLE) pthread_setcancelstate(previous_, nullptr);
  }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;

 private:
  int previous_ = PTHREAD_CANCEL_DISABLE;
};

}  // namespace gaia::shim
