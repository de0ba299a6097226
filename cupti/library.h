// Finding libcupti. The first copy that a process maps serves all of it, so the tool uses the
// program's copy, or the one that the program would load later.
#pragma once

#include <string>

namespace gaia::cupti {

// A symbol of the copy that is mapped already, or null.
void* mapped_symbol(const char* symbol);

struct Library {
  void* handle = nullptr;
  std::string path;
};

// The handle is null where no copy can be loaded. `driver_version` is as cuDriverGetVersion has it.
Library load_library(int driver_version);

}  // namespace gaia::cupti
