// Finding the kernels of a cubin that read the device's clock.
#include "cupti/clock_kernels.h"

#include <algorithm>
#include <set>

#include "cli/os/files.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"

namespace gaia::test {
namespace {

using cupti::clock_kernels;

TEST_CASE("what is no cubin has no clock kernels", "[clock kernels]") {
  CHECK(clock_kernels("").empty());
  CHECK(clock_kernels(".version 8.0 mov.u64 %rd1, %clock64;").empty());
  CHECK(clock_kernels(ELFMAG + std::string(200, '\xff')).empty());
}

#ifdef GAIA_HAVE_NVCC

using Names = std::set<std::string>;

const Names kReaders{"reads_clock", "reads_clock64", "reads_global_timer", "reads_low_timer",
                     "reads_through_call"};

std::string cubin_for(const std::string& architecture) {
  return cli::read_file(test::build_root() /
                        ("tests/unit/clock_kernels." + architecture + ".cubin"));
}

Names readers_in(std::string_view cubin) {
  const std::vector<std::string> names = clock_kernels(cubin);
  return {names.begin(), names.end()};
}

TEST_CASE("each way to read the device's clock is found, and no other register",
          "[clock kernels]") {
  const std::string architecture = GENERATE("sm_75", "sm_90", "sm_120");
  CAPTURE(architecture);
  CHECK(readers_in(cubin_for(architecture)) == kReaders);
}

TEST_CASE("a cubin that is cut short names no other kernel", "[clock kernels]") {
  const std::string whole = cubin_for("sm_90");
  for (std::size_t size = 0; size < whole.size(); size += 13) {
    // A copy, so that a sanitizer sees a read past its end.
    const std::vector<char> part(whole.data(), whole.data() + size);
    CAPTURE(size);
    REQUIRE(std::ranges::includes(kReaders, readers_in({part.data(), part.size()})));
  }
}

#endif

}  // namespace
}  // namespace gaia::test
