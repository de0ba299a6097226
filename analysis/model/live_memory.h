// A process's device memory at one moment.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "analysis/model/model.h"

namespace gaia::analysis {

class LiveMemory {
 public:
  LiveMemory(const Process& process, Sequence moment);

  // From the address to the end of its allocation.
  [[nodiscard]] std::optional<trace::Piece> rest_from(trace::Address address) const;
  [[nodiscard]] trace::Address address_of(const trace::Piece& piece) const {
    return process_.allocations.at(piece.allocation).address + piece.offset;
  }

  // All of it, cut at those addresses. Each piece starts at a multiple of 8.
  [[nodiscard]] std::vector<trace::Piece> cut_at(const std::set<trace::Address>& addresses) const;

 private:
  const Process& process_;
  std::map<trace::Address, std::uint32_t> allocations_;
};

// The device addresses that a task is handed.
std::vector<trace::Address> device_buffers(const Task& task);

}  // namespace gaia::analysis
