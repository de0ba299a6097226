// The kinds of id in a process's model. Each counts the rows of its own table from 0, and none
// converts to another or to a number by itself.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace gaia::analysis {

enum class OpId : std::uint32_t {};
enum class LaneId : std::uint32_t {};
enum class TaskId : std::uint32_t {};
enum class StreamId : std::uint32_t {};
enum class ThreadId : std::uint32_t {};
enum class ContextId : std::uint32_t {};

// It is greater than any operation, and one before the first.
inline constexpr OpId kNoOp{std::numeric_limits<std::uint32_t>::max()};
inline constexpr TaskId kNoWork{};

template <class T>
concept RowId = std::same_as<T, OpId> || std::same_as<T, LaneId> || std::same_as<T, TaskId> ||
    std::same_as<T, StreamId> || std::same_as<T, ThreadId> || std::same_as<T, ContextId>;

template <RowId Id>
constexpr std::uint32_t number_of(Id id) {
  return static_cast<std::uint32_t>(id);
}

// Ids are in order of creation, so they have neighbours and distances.
template <RowId Id>
constexpr Id operator+(Id id, std::uint32_t steps) {
  return Id{number_of(id) + steps};
}
template <RowId Id>
constexpr Id operator-(Id id, std::uint32_t steps) {
  return Id{number_of(id) - steps};
}
template <RowId Id>
constexpr std::uint32_t operator-(Id later, Id earlier) {
  return number_of(later) - number_of(earlier);
}
template <RowId Id>
constexpr Id& operator++(Id& id) {
  return id = id + 1;
}
template <RowId Id>
constexpr Id& operator--(Id& id) {
  return id = id - 1;
}
template <RowId Id>
constexpr Id operator--(Id& id, int) {
  return --id + 1;
}

// A vector that only ids of one kind can index.
template <RowId Id, class Row, class Rows = std::vector<Row>>
class Table : public Rows {
 public:
  using Rows::Rows;

  decltype(auto) operator[](Id id) { return Rows::operator[](number_of(id)); }
  decltype(auto) operator[](Id id) const { return Rows::operator[](number_of(id)); }
  // One past the last row's.
  [[nodiscard]] Id next_id() const { return static_cast<Id>(Rows::size()); }
};

}  // namespace gaia::analysis
