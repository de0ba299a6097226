// The shim as the host of the CUPTI client.
#include "cupti/host.h"
#include "shim/os/loader.h"
#include "shim/record/recorder.h"

namespace gaia::cupti::host {

void* open_library(const char* path, int flags) { return shim::open_library(path, flags); }
void* find_symbol(void* library, const char* name) { return shim::find_symbol(library, name); }
std::vector<std::string> loaded_paths() { return shim::loaded_paths(); }
std::string own_folder() { return shim::shim_folder(); }
std::int64_t monotonic_ns() { return shim::monotonic_ns(); }

// CUPTI calls back on its own thread, or on one that is inside the shim already.
void in_callback(const std::function<void()>& work) {
  const shim::Entered entered;
  if (shim::Recorder* const recorder = shim::this_threads_recorder())
    shim::shielded(*recorder, work);
}

trace::TextId text(std::string_view value) { return shim::this_threads_recorder()->text(value); }
void write(const trace::Activity& activity) { shim::this_threads_recorder()->write(activity); }

void notice(trace::NoticeKind kind, std::uint64_t value, std::string text) {
  shim::this_threads_recorder()->notice(kind, value, std::move(text));
}

std::uint64_t latest_call() { return shim::Process::existing()->latest_cuda_call; }

}  // namespace gaia::cupti::host
