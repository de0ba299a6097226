#pragma once

#include <pthread.h>

namespace gaia::shim {

// `open` and `close` act on a pending pthread_cancel, which would unwind through the shim.
class Uncancellable {
 public:
  Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  ~Uncancellable() { pthread_setcancelstate(previous_, nullptr); }
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;

 private:
  int previous_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace gaia::shim
