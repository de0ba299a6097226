#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "trace/records.h"

namespace gaia::shim {

// Turns the plan's pieces into this run's addresses.
class LiveAllocations {
 public:
  void add(const trace::Allocate& allocation, trace::Handle context) {
    numbers_[allocation.address] = all_.size();
    all_.push_back({allocation, context});
  }
  void release(trace::Address address) {
    if (const auto number = numbers_.extract(address)) all_[number.mapped()].context = 0;
  }

  // Nothing where this run has gone another way, or the piece is another context's.
  [[nodiscard]] std::optional<trace::Address> find(const trace::Piece& piece,
                                                   trace::Handle context) const {
    if (piece.allocation >= all_.size()) return std::nullopt;
    const auto& [allocation, owner] = all_[piece.allocation];
    if (owner != context || allocation.bytes != piece.allocation_bytes ||
        allocation.memory != trace::Memory::device)
      return std::nullopt;
    return allocation.address + piece.offset;
  }

 private:
  struct Owned {
    trace::Allocate allocation;
    trace::Handle context;  // 0 once it is freed
  };

  std::vector<Owned> all_;
  std::unordered_map<trace::Address, std::size_t> numbers_;
};

}  // namespace gaia::shim
