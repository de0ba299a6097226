#include "analysis/lowering/value_waits.h"

namespace gaia::analysis {
namespace {

bool satisfies(std::uint64_t held, const trace::ValueWait& wait) {
  const std::uint64_t mask = wait.wide ? ~std::uint64_t{0} : 0xffffffff;
  switch (wait.comparison) {
    case trace::Comparison::at_least:  // cyclic: the difference is not negative
      return ((held - wait.value) & mask) <= mask >> 1;
    case trace::Comparison::equal:
      return ((held ^ wait.value) & mask) == 0;
    case trace::Comparison::any_bit:
      return (held & wait.value & mask) != 0;
    case trace::Comparison::nor:
      return (~(held | wait.value) & mask) != 0;
  }
  return false;
}

}  // namespace

void ValueWaits::write(OpId op, const trace::ValueWrite& action) {
  Cell& cell = cells_[action.address];
  cell.writes.emplace_back(op, action.value);
  std::erase_if(cell.waiting, [&](const auto& waiting) {
    const bool released = satisfies(action.value, waiting.second);
    if (released) connect(op, waiting.first);
    return released;
  });
}

void ValueWaits::overwrite(trace::Address begin, std::uint64_t bytes) {
  for (auto cell = cells_.lower_bound(begin); cell != cells_.end() && cell->first - begin < bytes;
       ++cell) {
    cell->second.writes.clear();
  }
}

void ValueWaits::wait(OpId op, const trace::ValueWait& action) {
  Cell& cell = cells_[action.address];
  auto first = cell.writes.end();
  while (first != cell.writes.begin() && satisfies(std::prev(first)->second, action)) --first;
  if (first == cell.writes.end()) {
    cell.waiting.emplace_back(op, action);
  } else {
    connect(first->first, op);
  }
}

void ValueWaits::connect(OpId write, OpId wait) {
  // A write behind the wait in its own stream cannot be what released it.
  if (write > wait && process_.order.lane_of(write) == process_.order.lane_of(wait)) return;
  process_.order.add_edge(write, wait);
  if (released_.emplace(write, process_.order.lane_of(wait)).second)
    process_.ops[wait].kind = OpKind::step;
}

}  // namespace gaia::analysis
