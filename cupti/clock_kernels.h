// Which kernels of a cubin read the device's clock. What they write may differ from run to run
// without any fault, and nothing in the values tells a timing from a race.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace gaia::cupti {

// From Turing to Blackwell an instruction has 16 bytes, with its opcode in the lowest 12 bits.
// Those that read a special register name it in byte 9.
inline bool reads_clock(std::string_view code) {
  constexpr std::size_t kInstructionBytes = 16;
  constexpr unsigned kClockLow = 0x50;
  constexpr unsigned kGlobalTimerHigh = 0x53;
  constexpr unsigned kToRegister = 0x805;
  constexpr unsigned kToUniformRegister = 0x8cb;
  for (; code.size() >= kInstructionBytes; code.remove_prefix(kInstructionBytes)) {
    const auto byte = [&](std::size_t i) { return unsigned{static_cast<std::uint8_t>(code[i])}; };
    const unsigned opcode = (byte(1) << 8 | byte(0)) & 0xfff;
    if ((opcode == kToRegister || opcode == kToUniformRegister) && byte(9) >= kClockLow &&
        byte(9) <= kGlobalTimerHigh) {
      return true;
    }
  }
  return false;
}

inline std::vector<std::string> clock_kernels(std::string_view cubin) {
  constexpr std::string_view kCodePrefix = ".text.";
  const auto part = [](std::string_view of, std::uint64_t offset, std::uint64_t size) {
    return offset <= of.size() ? of.substr(offset, size) : std::string_view();
  };
  const auto read = [&](auto& header, std::uint64_t offset) {
    const std::string_view bytes = part(cubin, offset, sizeof header);
    if (bytes.size() == sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
  };
  Elf64_Ehdr file{};
  if (cubin.starts_with(ELFMAG)) read(file, 0);
  const auto section = [&](std::size_t index) {
    Elf64_Shdr header{};
    read(header, file.e_shoff + index * sizeof header);
    return header;
  };
  const Elf64_Shdr names = section(file.e_shstrndx);
  std::vector<std::string> kernels;
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const Elf64_Shdr code = section(index);
    const std::string_view name = part(cubin, names.sh_offset + code.sh_name, names.sh_size);
    if (name.starts_with(kCodePrefix) && reads_clock(part(cubin, code.sh_offset, code.sh_size))) {
      kernels.emplace_back(name.substr(0, name.find('\0')).substr(kCodePrefix.size()));
    }
  }
  return kernels;
}

}  // namespace gaia::cupti
