#include "analysis/model/live_memory.h"

namespace gaia::analysis {

LiveMemory::LiveMemory(const Process& process, Sequence moment) : process_(process) {
  for (std::uint32_t i = 0; i < process.allocations.size(); ++i) {
    const Allocation& allocation = process.allocations[i];
    if (allocation.made > moment) break;
    if (allocation.freed > moment && allocation.memory == trace::Memory::device &&
        allocation.bytes > 0)
      allocations_[allocation.address] = i;
  }
}

std::optional<trace::Piece> LiveMemory::rest_from(trace::Address address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return std::nullopt;
  const auto [begin, number] = *std::prev(after);
  const std::uint64_t bytes = process_.allocations[number].bytes;
  if (address - begin >= bytes) return std::nullopt;
  return trace::Piece{number, bytes, address - begin, bytes - (address - begin)};
}

std::vector<trace::Piece> LiveMemory::cut_at(const std::set<trace::Address>& addresses) const {
  std::vector<trace::Piece> pieces;
  for (const auto& [begin, number] : allocations_) {
    const std::uint64_t bytes = process_.allocations[number].bytes;
    pieces.push_back({number, bytes, 0, bytes});
    for (auto cut = addresses.upper_bound(begin); cut != addresses.end() && *cut - begin < bytes;
         ++cut) {
      const std::uint64_t offset = (*cut - begin) & ~std::uint64_t{7};
      if (offset == pieces.back().offset) continue;
      pieces.back().bytes = offset - pieces.back().offset;
      pieces.push_back({number, bytes, offset, bytes - offset});
    }
  }
  return pieces;
}

std::vector<trace::Address> device_buffers(const Task& task) {
  std::vector<trace::Address> buffers;
  for (std::size_t i = 0; i < task.buffers.size(); ++i) {
    if (task.kind != TaskKind::copy || !on_host(i == 0 ? task.to_memory : task.from_memory))
      buffers.push_back(task.buffers[i]);
  }
  return buffers;
}

}  // namespace gaia::analysis
