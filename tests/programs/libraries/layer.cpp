// Built into two libraries that both define `count_layers`, as an interposer and its target do.
#include <dlfcn.h>

extern "C" int count_layers() {
  const auto next = reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "count_layers"));
  // A lookup that starts from the wrong library finds this function again.
  static thread_local bool entered = false;
  if (entered) return -100;
  entered = true;
  const int below = next == nullptr ? 0 : next();
  entered = false;
  return below + 1;
}
