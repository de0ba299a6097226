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
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace gaia::trace {

using Bytes = std::span<const std::uint8_t>;

class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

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
template <class Variant, class T>
struct As {
  const T& value;
};

class Encoder {
 public:
  [[nodiscard]] Bytes bytes() const { return {buffer_.data(), size_}; }
  void clear() { size_ = 0; }

  template <std::unsigned_integral T>
  void put(T value) {
    std::uint8_t* const start = room(kLongestNumber);
    size_ += write_number(start, value);
  }
  template <std::signed_integral T>
  void put(T value) {
    const std::int64_t wide = value;
    put((static_cast<std::uint64_t>(wide) << 1) ^ static_cast<std::uint64_t>(wide >> 63));
  }
  template <class T>
  requires std::is_enum_v<T>
  void put(T value) { put(static_cast<std::underlying_type_t<T>>(value)); }
  void put(float value) { put(std::bit_cast<std::uint32_t>(value)); }
  void put(const std::string& value) {
    put(value.size());
    std::copy(value.begin(), value.end(), room(value.size()));
    size_ += value.size();
  }
  template <class T, std::size_t N>
  void put(const std::array<T, N>& items) {
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class... Ts>
  void put(const std::variant<Ts...>& value) {
    put(value.index());
    std::visit([this](const auto& alternative) { this->put(alternative); }, value);
  }
  template <class Variant, class T>
  void put(As<Variant, T> alternative) {
    put(kTag<T, Variant>);
    put(alternative.value);
  }
  template <Struct T>
  void put(const T& value) {
    std::apply([this](const auto&... field) { this->put_struct(field...); }, T::fields(value));
  }

  void put_struct(const auto&... field) {
    // Nearly every length fits one byte, so leave one and move the body in the rare other case.
    room(1);
    const std::size_t body = ++size_;
    (put(field), ...);
    const std::size_t length = size_ - body;
    if (length < 0x80) [[likely]] {
      buffer_[body - 1] = static_cast<std::uint8_t>(length);
    } else {
      widen_length(body, length);
    }
  }

 private:
  static constexpr std::size_t kLongestNumber = 10;

  static std::size_t write_number(std::uint8_t* out, std::uint64_t value) {
    std::size_t used = 0;
    for (; value >= 0x80; value >>= 7) out[used++] = static_cast<std::uint8_t>(value | 0x80);
    out[used++] = static_cast<std::uint8_t>(value);
    return used;
  }

  std::uint8_t* room(std::size_t bytes) {
    if (buffer_.size() - size_ < bytes) [[unlikely]] {
      buffer_.resize(2 * (size_ + bytes) + 256);
    }
    return buffer_.data() + size_;
  }

  void widen_length(std::size_t body, std::size_t length) {
    std::array<std::uint8_t, kLongestNumber> prefix{};
    const std::size_t extra = write_number(prefix.data(), length) - 1;
    room(extra);
    std::memmove(&buffer_[body + extra], &buffer_[body], length);
    std::memcpy(&buffer_[body - 1], prefix.data(), extra + 1);
    size_ += extra;
  }

  std::vector<std::uint8_t> buffer_;
  std::size_t size_ = 0;
};

class Decoder {
 public:
  explicit Decoder(Bytes bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] Bytes rest() const { return rest_; }

  std::uint64_t number() {
    std::uint64_t value = 0;
    const std::size_t limit = std::min<std::size_t>(rest_.size(), 10);
    for (std::size_t i = 0; i < limit; ++i) {
      value |= std::uint64_t{rest_[i] & 0x7fU} << (7 * i);
      if (rest_[i] < 0x80) {
        rest_ = rest_.subspan(i + 1);
        return value;
      }
    }
    throw FormatError("a number runs past the end of its record");
  }

  template <std::unsigned_integral T>
  void get(T& value) {
    const std::uint64_t wide = number();
    if (wide > std::numeric_limits<T>::max()) throw FormatError("a number is out of range");
    value = static_cast<T>(wide);
  }
  template <std::signed_integral T>
  void get(T& value) {
    const std::uint64_t zigzag = number();
    value = static_cast<T>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }
  template <class T>
  requires std::is_enum_v<T>
  void get(T& value) {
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
    // Grows item by item: a damaged count must not size an allocation.
    for (std::uint64_t count = number(); count > 0; --count) get(items.emplace_back());
  }
  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    using Variant = std::variant<Ts...>;
    static constexpr std::array<void (*)(Decoder&, Variant&), sizeof...(Ts)> kReaders{
        [](Decoder& from, Variant& to) { from.get(to.template emplace<Ts>()); }...};
    const std::uint64_t tag = number();
    if (tag >= kReaders.size()) throw FormatError("unknown record tag " + std::to_string(tag));
    kReaders[tag](*this, value);
  }
  template <Struct T>
  void get(T& value) {
    Decoder body(take(number()));
    std::apply([&](auto&... field) { ((body.done() ? void() : body.get(field)), ...); },
               T::fields(value));
  }

 private:
  Bytes take(std::uint64_t count) {
    if (count > rest_.size()) throw FormatError("a length runs past the end of its record");
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  Bytes rest_;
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
