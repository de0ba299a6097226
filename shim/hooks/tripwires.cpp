#include "shim/hooks/tripwires.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "shim/os/driver.h"
#include "shim/os/loader.h"
#include "shim/record/entry_point_names.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

// The assembly below lays the entries out by these two numbers.
constexpr std::size_t kWireCount = 256;
constexpr std::size_t kEntryBytes = 16;

struct Wire {
  std::atomic<void*> real{nullptr};  // set last
  std::array<char, 96> name{};
  int version = 0;
  std::atomic<const Process*> tripped_in{nullptr};
};

constinit std::array<Wire, kWireCount> wires{};
constinit std::atomic<std::size_t> wires_taken{0};

constinit DriverFunction<const char*, void**, int, cuuint64_t, void*> proc_address(
    "cuGetProcAddress_v2");

void report(Recorder& recorder, const char* name, int version) {
  recorder.notice(trace::NoticeKind::entry_point_unknown, static_cast<std::uint64_t>(version),
                  name);
}

// Gives the real function.
extern "C" [[gnu::used]] void* gaia_trip(std::size_t index) {
  Wire& wire = wires[index];
  void* const real = wire.real.load(std::memory_order_acquire);
  with_recorder([&](Recorder& recorder) {
    if (wire.tripped_in.exchange(&recorder.process) != &recorder.process) {
      report(recorder, wire.name.data(), wire.version);
    }
  });
  return real;
}

// An entry keeps every register that can hold an argument, and leaves the stack as it found it.
asm(R"(
  .pushsection .text
  .balign 16
  .globl gaia_tripwire_entries
  .hidden gaia_tripwire_entries
  .type gaia_tripwire_entries,@function
gaia_tripwire_entries:
  .cfi_startproc
  .set .Lwire, 0
  .rept 256
  endbr64
  mov $.Lwire, %r11d
  jmp 1f
  .balign 16
  .set .Lwire, .Lwire + 1
  .endr
1:
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  sub $128, %rsp
  .cfi_adjust_cfa_offset 128
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\number, 16 * \number(%rsp)
  .endr
  mov %r11, %rdi
  call gaia_trip
  mov %rax, %r11
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \number(%rsp), %xmm\number
  .endr
  add $128, %rsp
  .cfi_adjust_cfa_offset -128
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size gaia_tripwire_entries,.-gaia_tripwire_entries
  .popsection
)");

}  // namespace

extern "C" [[gnu::visibility("hidden")]] void gaia_tripwire_entries();

int version_if_newer(const char* symbol) {
  const std::string name(name_of_symbol(symbol));
  const bool is_new_abi = is_hooked_name(name);
  int version = 0;
  if ((!is_new_abi && only_asks(name)) || loaded_symbol("libcuda.so", symbol) == nullptr ||
      driver_version(&version) != CUDA_SUCCESS || version <= kNewestKnownVersion) {
    return 0;
  }
  if (is_new_abi) return version;
  // Whether it had the name in the version that the table was read against, the driver can say.
  void* known = nullptr;
  const CUresult result = proc_address(name.c_str(), &known, kNewestKnownVersion, 0, nullptr);
  return result == CUDA_SUCCESS && known == nullptr ? version : 0;
}

void* with_tripwire(void* real, const char* name, int version) noexcept {
  const auto entry = [](std::size_t index) {
    return reinterpret_cast<char*>(&gaia_tripwire_entries) + index * kEntryBytes;
  };
  for (std::size_t index = 0; index < kWireCount; ++index) {
    if (wires[index].real.load(std::memory_order_acquire) == real) return entry(index);
  }
  const std::size_t index = wires_taken++;
  if (index >= kWireCount) {
    with_recorder([&](Recorder& recorder) { report(recorder, name, version); });
    return real;
  }
  Wire& wire = wires[index];
  std::string_view(name).copy(wire.name.data(), wire.name.size() - 1);
  wire.version = version;
  wire.real.store(real, std::memory_order_release);
  return entry(index);
}

}  // namespace gaia::shim
