// cuGetProcAddress, and the per-thread twins of the entry points that use the default stream.
#include <string_view>
#include <vector>

#include "tests/fake_driver/streams.h"

namespace {

template <auto Function>
struct Twin;

template <typename... Parameters, CUresult (*Function)(Parameters...)>
struct Twin<Function> {
  static CUresult call(Parameters... arguments) {
    const fake::PerThreadDefault scope;
    return Function(arguments...);
  }
};

struct EntryPoint {
  std::string_view symbol;
  int since_version;
  void* address;
  void* per_thread_address;

  [[nodiscard]] std::string_view name() const { return symbol.substr(0, symbol.find("_v")); }
};

template <typename Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

// The ABIs of one name are listed oldest first.
const std::vector<EntryPoint>& entry_points() {
  static const auto* const table = new std::vector<EntryPoint>{
#define ENTRY(symbol, version) {#symbol, version, address_of(symbol), address_of(symbol)},
#define ENTRY_WITH_TWIN(symbol, version, suffix) \
  {#symbol, version, address_of(symbol), address_of(Twin<symbol>::call)},
#include "tests/fake_driver/entry_points.inc"
#undef ENTRY
#undef ENTRY_WITH_TWIN
  };
  return *table;
}

}  // namespace

// An indirect function gives a template instance a C name without spelling out its parameters.
extern "C" {
#define ENTRY(symbol, version)
#define ENTRY_WITH_TWIN(symbol, version, suffix)                                                \
  decltype(&(symbol)) resolve_##symbol() { return Twin<symbol>::call; }                         \
  decltype(symbol) symbol##suffix __attribute__((ifunc("resolve_" #symbol), visibility("defaul" \
                                                                                       "t")));
#include "tests/fake_driver/entry_points.inc"
#undef ENTRY
#undef ENTRY_WITH_TWIN
}

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr || version > CUDA_VERSION) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  auto outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  *function = nullptr;
  for (const EntryPoint& entry : entry_points()) {
    if (entry.name() != name) continue;
    if (entry.since_version <= version) {
      *function = per_thread ? entry.per_thread_address : entry.address;
    }
    outcome = *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                   : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  }
  if (status != nullptr) *status = outcome;
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}
