// The writing side of trace::OutputCopy. Appending takes no lock and allocates nothing, since
// signal handlers print too.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "trace/log_layout.h"

namespace gaia::shim {

class OutputWriter {
 public:
  // Where the file cannot be made, nothing is copied.
  void open(const std::string& path);

  [[nodiscard]] bool is_open() const { return copy_.load(std::memory_order_acquire) != nullptr; }
  void append(std::string_view text, std::uint64_t next_entry);

 private:
  std::atomic<trace::OutputCopy*> copy_{nullptr};
  std::atomic<std::uint64_t> marked_entry_{0};
};

}  // namespace gaia::shim
