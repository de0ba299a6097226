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

// From CUDA 13.3, CUPTI refuses its second activity API to a process that has used the first, until
// it is finalized. Does that to the copy that `load_library` gave, and nothing to an older one.
void make_way_for_second_api();

}  // namespace gaia::cupti
