#include "tests/fake_driver/tally.h"

#include <cstdlib>
#include <sstream>

#include "tests/support/lasting_file.h"

namespace fake {

Tally tally;

namespace {

[[gnu::destructor]] void save_tally() {
  const char* const path = std::getenv("FAKE_CUDA_TALLY");
  if (path == nullptr) return;
  std::ostringstream line;
  line << tally.records << ' ' << tally.waits << ' ' << tally.host_syncs << ' ' << tally.refusals
       << '\n';
  append_lastingly(path, line.str());
}

}  // namespace
}  // namespace fake
