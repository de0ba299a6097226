// Turns the schema's types into bytes and back, driven by their `fields`.
//
// Integers are LEB128 (zigzag if signed). A struct is its length and then its fields, so a reader
// skips fields that it does not know and leaves missing ones zero. A variant is its index and then
// the struct. Strings and vectors are a count and then the items.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "trace/bytes.h"

namespace gaia::trace {

template <class T>
concept Struct = requires(T& value) {
  T::fields(value);
};

template <class T, class Variant>
inline constexpr std::size_t kTag = 0;

template <class T, class... Alternatives>
inline constexpr std::size_t kTag<T, std::variant<Alternatives...>> = [] {
  static_assert((std::is_same_v<T, Alternatives> || ...));
  constexpr std::array matches{std::is_same_v<T, Alternatives>...};
  return static_cast<std::size_t>(std::ranges::find(matches, true) - matches.begin());
}();

// Writes one alternative as its variant would be written, without building the variant.
template <class Variant, class T, class Tagged = T>
struct As {
  static constexpr std::size_t kIndex = kTag<Tagged, Variant>;
  const T& held;
};

// The cursor is passed and returned, never stored: that keeps it in a register on the shim's hot
// path. The caller provides `most_bytes` of room.
struct Wire {
  static constexpr std::size_t kLongestNumber = 10;

  template <class T>
  [[gnu::always_inline]] static std::size_t most_bytes(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      return kLongestNumber;
    } else if constexpr (Struct<T>) {
      return std::apply(
          [](const auto&... field) { return (most_bytes(field) + ... + kLongestNumber); },
          T::fields(value));
    } else if constexpr (requires { value.valueless_by_exception(); }) {
      return kLongestNumber + std::visit([](const auto& held) { return most_bytes(held); }, value);
    } else if constexpr (requires { value.held; }) {
      return kLongestNumber + most_bytes(value.held);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return kLongestNumber + value.size();
    } else {
      std::size_t bytes = kLongestNumber;
      for (const auto& item : value) bytes += most_bytes(item);
      return bytes;
    }
  }

  template <class T>
  [[gnu::always_inline]] static std::uint8_t* put(std::uint8_t* out, const T& value) {
    if constexpr (std::is_enum_v<T> || std::unsigned_integral<T>) {
      return put_number(out, static_cast<std::uint64_t>(value));
    } else if constexpr (std::signed_integral<T>) {
      const std::int64_t wide = value;
      return put_number(
          out, (static_cast<std::uint64_t>(wide) << 1) ^ static_cast<std::uint64_t>(wide >> 63));
    } else if constexpr (std::is_same_v<T, float>) {
      return put_number(out, std::bit_cast<std::uint32_t>(value));
    } else if constexpr (Struct<T>) {
      return std::apply([out](const auto&... field) { return put_struct(out, field...); },
                        T::fields(value));
    } else if constexpr (requires { value.valueless_by_exception(); }) {
      return std::visit([&](const auto& held) { return put(put_number(out, value.index()), held); },
                        value);
    } else if constexpr (requires { value.held; }) {
      return put(put_number(out, T::kIndex), value.held);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return std::copy(value.begin(), value.end(), put_number(out, value.size()));
    } else {
      if constexpr (requires { value.capacity(); }) out = put_number(out, value.size());
      for (const auto& item : value) out = put(out, item);
      return out;
    }
  }

 private:
  [[gnu::always_inline]] static std::uint8_t* put_number(std::uint8_t* out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::uint8_t>(value | 0x80);
    *out = static_cast<std::uint8_t>(value);
    return out + 1;
  }

  // Nearly every length fits one byte, so leave one and move the body in the rare other case.
  static std::uint8_t* put_struct(std::uint8_t* start, const auto&... field) {
    std::uint8_t* end = start + 1;
    ((end = put(end, field)), ...);
    const auto length = static_cast<std::size_t>(end - start - 1);
    const auto extra = static_cast<std::size_t>(std::bit_width(length | 1) - 1) / 7;
    if (extra > 0) [[unlikely]]
      std::memmove(start + 1 + extra, start + 1, length);
    put_number(start, length);
    return end + extra;
  }
};

class Encoder {
 public:
  [[nodiscard]] Bytes bytes() const { return {buffer_.data(), size_}; }
  void clear() { size_ = 0; }

  void put(const auto& value) {
    const std::size_t needed = size_ + Wire::most_bytes(value);
    if (needed > buffer_.size()) [[unlikely]]
      buffer_.resize(2 * needed);
    size_ = static_cast<std::size_t>(Wire::put(buffer_.data() + size_, value) - buffer_.data());
  }

 private:
  std::vector<std::uint8_t> buffer_;
  std::size_t size_ = 0;
};

// It decodes in place, so that a record's vectors serve the next record of that type.
class Decoder {
 public:
  explicit Decoder(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  [[nodiscard]] bool done() const { return next_ == end_; }
  [[nodiscard]] Bytes rest() const { return {next_, end_}; }

  [[gnu::always_inline]] std::uint64_t number() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const std::uint64_t byte = *next_++;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail("a number runs past the end of its record");
  }

  template <std::unsigned_integral T>
  [[gnu::always_inline]] void get(T& value) {
    const std::uint64_t wide = number();
    if (wide > std::numeric_limits<T>::max()) fail("a number is out of range");
    value = static_cast<T>(wide);
  }
  template <std::signed_integral T>
  [[gnu::always_inline]] void get(T& value) {
    const std::uint64_t zigzag = number();
    value = static_cast<T>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }
  template <class T>
  requires std::is_enum_v<T>
  [[gnu::always_inline]] void get(T& value) {
    std::underlying_type_t<T> raw{};
    get(raw);
    value = static_cast<T>(raw);
  }
  void get(float& value) {
    std::uint32_t raw = 0;
    get(raw);
    value = std::bit_cast<float>(raw);
  }
  void get(std::string& value) {
    const Bytes text = take(number());
    value.assign(text.begin(), text.end());
  }
  template <class T, std::size_t N>
  void get(std::array<T, N>& items) {
    for (T& item : items) get(item);
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.clear();
    std::uint64_t count = number();
    if (count > kLargestList / sizeof(T)) fail("a list is too long");
    // Grows item by item: a damaged count must not size an allocation.
    for (; count > 0; --count) get(items.emplace_back());
  }
  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    using Variant = std::variant<Ts...>;
    static constexpr std::array<void (*)(Decoder&, Variant&), sizeof...(Ts)> kReaders{
        [](Decoder& from, Variant& to) {
          Ts* const held = std::get_if<Ts>(&to);
          from.get(held != nullptr ? *held : to.template emplace<Ts>());
        }...};
    const std::uint64_t tag = number();
    if (tag >= kReaders.size()) throw FormatError("unknown record tag " + std::to_string(tag));
    kReaders[tag](*this, value);
  }
  template <Struct T>
  void get(T& value) {
    Decoder body(take(number()));
    std::apply([&](auto&... field) { ((body.done() ? void(field = {}) : body.get(field)), ...); },
               T::fields(value));
  }

 private:
  // In memory, where an item can take a hundred times its bytes in the file.
  static constexpr std::size_t kLargestList = std::size_t{1} << 30;

  [[noreturn, gnu::noinline]] static void fail(const char* why) { throw FormatError(why); }

  Bytes take(std::uint64_t count) {
    if (count > rest().size()) fail("a length runs past the end of its record");
    return {std::exchange(next_, next_ + count), count};
  }

  const std::uint8_t* next_;
  const std::uint8_t* end_;
};

// Calls `visit` on every field of type Id, however deep it lies in `value`.
template <class Id, class T>
void for_each_id(T& value, auto&& visit) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, Id>) {
    visit(value);
  } else if constexpr (Struct<T>) {
    std::apply([&](auto&... field) { (for_each_id<Id>(field, visit), ...); }, T::fields(value));
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::visit([&](auto& alternative) { for_each_id<Id>(alternative, visit); }, value);
  } else if constexpr (requires { requires Struct<typename T::value_type>; }) {
    for (auto& item : value) for_each_id<Id>(item, visit);
  }
}

}  // namespace gaia::trace
