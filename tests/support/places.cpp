#include "tests/support/places.h"

#include <cstdlib>

namespace gaia::test {

std::filesystem::path source_root() { return GAIA_SOURCES; }
std::filesystem::path build_root() { return GAIA_BUILD; }

std::filesystem::path tool_under_test() {
  const char* const chosen = std::getenv("GAIA_TRACE_TOOL");
  return chosen != nullptr ? chosen : build_root() / "bin/gaia-trace";
}

}  // namespace gaia::test
