#include "tests/fake_driver/tally.h"

#include <cstdio>
#include <cstdlib>

namespace fake {

Tally tally;

namespace {

[[gnu::destructor]] void save_tally() {
  const char* const path = std::getenv("FAKE_CUDA_TALLY");
  std::FILE* const file = path != nullptr ? std::fopen(path, "a") : nullptr;
  if (file == nullptr) return;
  std::fprintf(file, "%d %d %d %d\n", tally.records, tally.waits, tally.host_syncs, tally.refusals);
  std::fclose(file);
}

}  // namespace
}  // namespace fake
