#include "shim/record/plan.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "trace/codec.h"

namespace gaia::shim {
namespace {

// Never destroyed: the program's own exit handlers still call CUDA.
trace::Plan& stored_plan() {
  static auto* const stored = new trace::Plan;
  return *stored;
}

}  // namespace

const trace::Plan& plan() { return stored_plan(); }

void load_plan(const char* path) {
  std::vector<std::uint8_t> bytes;
  if (const int descriptor = open(path, O_RDONLY | O_CLOEXEC); descriptor >= 0) {
    std::array<std::uint8_t, 4096> block{};
    for (ssize_t got = 0; (got = read(descriptor, block.data(), block.size())) > 0;) {
      bytes.insert(bytes.end(), block.begin(), block.begin() + got);
    }
    close(descriptor);
  }
  trace::Plan& loaded = stored_plan();
  trace::Decoder(bytes).get(loaded);
  fencing = !loaded.windows.empty() || !loaded.host_stops.empty() || !loaded.stirs.empty() ||
            !loaded.rewinds.empty();
  watching_data = !loaded.payload_folder.empty();
}

}  // namespace gaia::shim
