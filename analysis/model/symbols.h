// The trace's texts and stacks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "trace/records.h"

namespace gaia::analysis {

// Stacks that pass through the same source lines are one place, even where the compiler has
// unrolled a loop into several addresses. Without line numbers, addresses decide.
enum class PlaceId : std::uint32_t {};

class Symbols {
 public:
  void add(trace::Text text) { texts_.push_back(std::move(text.value)); }
  void add(trace::Stack stack);
  void add(const trace::Module& module) { build_ids_[module.path] = module.build_id; }

  [[nodiscard]] const std::string& text(trace::TextId id) const {
    return texts_[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] std::span<const trace::Frame> frames(trace::StackId id) const {
    return stacks_[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] PlaceId place(trace::StackId id) const {
    return places_[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] trace::Fingerprint fingerprint(trace::StackId id) const {
    return fingerprints_[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] std::string_view build_id(trace::TextId module) const;

  using FrameKey = std::tuple<trace::TextId, trace::TextId, trace::TextId, std::uint64_t>;
  static FrameKey key_of(const trace::Frame& frame) {
    return {frame.module, frame.file, frame.function, frame.line != 0 ? frame.line : frame.offset};
  }

  // CodeRoles' answers about a stack. Each takes searches through its names, and loops ask often.
  struct KnownRoles {
    std::map<trace::TextId, std::size_t> user_depths;  // by kernel
    std::optional<bool> is_librarys_own;
    std::optional<bool> is_under_autotuner;
    std::optional<bool> is_autograd;
    std::optional<bool> begins_backward;
    std::optional<bool> is_in_value_hook;
  };
  [[nodiscard]] KnownRoles& known_roles(trace::StackId id) const { return known_roles_[id]; }

 private:
  mutable std::unordered_map<trace::StackId, KnownRoles> known_roles_;
  std::vector<std::string> texts_{""};
  std::vector<std::vector<trace::Frame>> stacks_{{}};
  std::vector<PlaceId> places_{PlaceId{}};
  std::vector<trace::Fingerprint> fingerprints_{0};
  std::map<std::vector<FrameKey>, PlaceId> place_ids_{{{}, PlaceId{}}};
  std::map<trace::TextId, std::string> build_ids_;
};

// A C++ symbol as its source has it; any other name as it is.
std::string demangle(const std::string& symbol);

// `void ns::conv<3>(float*)` gives `ns::conv`.
std::string qualified_name(std::string_view demangled);
// The same gives `conv`.
std::string bare_name(std::string_view demangled);

}  // namespace gaia::analysis
