// A vector for the tables that have a row for each call. std::vector holds two copies of itself
// while it grows, which would be the peak of the whole analysis; realloc moves pages instead.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace gaia::analysis {

template <class T>
class BigVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  BigVector() = default;
  BigVector(const BigVector&) = delete;
  BigVector(BigVector&& other) noexcept { swap(other); }
  BigVector& operator=(const BigVector&) = delete;
  BigVector& operator=(BigVector&& other) noexcept {
    BigVector(std::move(other)).swap(*this);
    return *this;
  }
  ~BigVector() { std::free(items_); }

  // By value, so that it may be one of the items.
  void push_back(T item) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    std::construct_at(items_ + size_++, item);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return items_; }
  [[nodiscard]] T* end() { return items_ + size_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  [[nodiscard]] T& operator[](std::size_t index) { return items_[checked(index)]; }
  [[nodiscard]] const T& operator[](std::size_t index) const { return items_[checked(index)]; }
  [[nodiscard]] const T& front() const { return (*this)[0]; }
  [[nodiscard]] const T& back() const { return (*this)[size_ - 1]; }

 private:
  // As std::vector does in the sanitizer build: spare capacity hides a bad index from ASan.
  [[nodiscard]] std::size_t checked(std::size_t index) const {
#ifdef _GLIBCXX_ASSERTIONS
    if (index >= size_) std::abort();
#endif
    return index;
  }

  void grow() {
    const std::size_t capacity = 2 * capacity_ + 16;
    void* const grown = std::realloc(items_, capacity * sizeof(T));
    if (grown == nullptr) throw std::bad_alloc();
    items_ = static_cast<T*>(grown);
    capacity_ = capacity;
  }

  void swap(BigVector& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace gaia::analysis
