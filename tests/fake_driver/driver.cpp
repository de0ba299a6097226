#include "tests/fake_driver/driver.h"

#include <pthread.h>

#include <cstdint>
#include <cstdlib>

#include "tests/fake_driver/controls.h"

namespace fake {
namespace {

enum class Phase : std::uint8_t { kFresh, kInitialised, kForked };

Phase phase = Phase::kFresh;
bool faulted = false;

// As with the real driver, a child forked after cuInit cannot use CUDA.
void disable_in_child() {
  phase = Phase::kForked;
  new (&driver_mutex()) std::recursive_mutex;
}

}  // namespace

void require(bool condition, CUresult code) {
  if (!condition) throw Refusal{code};
}

std::recursive_mutex& driver_mutex() { return global<std::recursive_mutex>(); }

bool initialised() { return phase == Phase::kInitialised; }

bool has_faulted() { return faulted; }

}  // namespace fake

using namespace fake;

void fake_cuda_fault() { faulted = true; }

CUresult cuInit(unsigned /*flags*/) {
  const std::lock_guard lock(driver_mutex());
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && *visible == '\0') return CUDA_ERROR_NO_DEVICE;
  if (phase == Phase::kFresh) {
    phase = Phase::kInitialised;
    pthread_atfork(nullptr, nullptr, disable_in_child);
  }
  return initialised() ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  *table = nullptr;
  return CUDA_ERROR_NOT_SUPPORTED;
}
