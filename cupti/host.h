// What the CUPTI client needs from the library that holds it, which defines these.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/records.h"

namespace gaia::cupti::host {

// The dynamic loader, past any hooks.
void* open_library(const char* path, int flags);
void* find_symbol(void* library, const char* name);
std::vector<std::string> loaded_paths();
std::string own_folder();

template <class Function>
Function find_function(void* library, const char* name) {
  return reinterpret_cast<Function>(find_symbol(library, name));
}

std::int64_t monotonic_ns();

// Runs the work of a callback from CUPTI, on whichever thread, if the process is being recorded.
void in_callback(const std::function<void()>& work);

// These may be called only from such work, or from a function that the host has called.
trace::TextId text(std::string_view value);
void write(const trace::Activity& activity);
void notice(trace::NoticeKind kind, std::uint64_t value = 0, std::string text = {});
// The sequence number of the process's latest CUDA call, or 0.
std::uint64_t latest_call();

}  // namespace gaia::cupti::host
