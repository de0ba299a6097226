#pragma once

#include <deque>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tests/fake_driver/driver.h"

namespace fake {

// Owns the objects behind one kind of handle. The handle destroyed last is the next one given out,
// so that a tracer which confuses two lives of a handle fails every time.
template <typename Object>
class Handles {
 public:
  Object* create(Object object) {
    if (free_.empty()) free_.push_back(&storage_.emplace_back());
    Object* handle = free_.back();
    free_.pop_back();
    *handle = std::move(object);
    live_.insert(handle);
    return handle;
  }

  Object& at(Object* handle) const {
    require(live_.contains(handle), CUDA_ERROR_INVALID_HANDLE);
    return *handle;
  }

  void destroy(Object* handle) {
    require(live_.erase(handle) == 1, CUDA_ERROR_INVALID_HANDLE);
    free_.push_back(handle);
  }

  [[nodiscard]] const std::unordered_set<Object*>& live() const { return live_; }

 private:
  std::deque<Object> storage_;
  std::vector<Object*> free_;
  std::unordered_set<Object*> live_;
};

template <typename Object>
Handles<Object>& handles() {
  return global<Handles<Object>>();
}

template <typename Object>
Object* create(Object object) {
  return handles<Object>().create(std::move(object));
}

template <typename Object>
Object& checked(Object* handle) {
  return handles<Object>().at(handle);
}

template <typename Object>
CUresult destroy(Object* handle) {
  return entry_point([&] { handles<Object>().destroy(handle); });
}

}  // namespace fake
