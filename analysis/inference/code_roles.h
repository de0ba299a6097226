// Whose code a frame is. It goes by the names of libraries only: nothing depends on what the user
// calls a function or a kernel.
#pragma once

#include <span>
#include <string_view>

#include "analysis/model/symbols.h"

namespace gaia::analysis {

// The interface in whose terms a finding gives its fix.
enum class Dialect : std::uint8_t { driver, runtime, pytorch, cupy, jax };

enum class KernelOrigin : std::uint8_t { own, framework, vendor };

class CodeRoles {
 public:
  explicit CodeRoles(const Symbols& symbols) : symbols_(symbols) {}

  // The stack from the user's own line outwards. `kernel` is what the call launches, if anything:
  // nvcc wraps each launch in a host function of the kernel's name.
  [[nodiscard]] std::span<const trace::Frame> from_user(trace::StackId stack,
                                                        trace::TextId kernel = {}) const;
  [[nodiscard]] bool is_user(const trace::Frame& frame) const;

  [[nodiscard]] Dialect dialect(trace::StackId stack) const;

  // The call as the user wrote it: `cudaMemcpy`, where the driver saw `cuMemcpyDtoH`.
  [[nodiscard]] std::string call_name(trace::StackId stack, trace::TextId api) const;

  // False for the clock reads of locks, logs, progress bars and frameworks.
  [[nodiscard]] bool may_be_timer(trace::StackId stack) const;

  // Whether a library's timer, such as `timeit`, reads the clock round the user's code.
  [[nodiscard]] bool is_library_timer(trace::StackId stack) const;

  // Whether Python code of an installed package made the call, beneath a line of the user's.
  [[nodiscard]] bool is_in_package(trace::StackId stack) const;

  // Whether a library made this mark or attempt for itself, rather than at the user's bidding.
  [[nodiscard]] bool is_librarys_own(trace::StackId stack) const;
  [[nodiscard]] bool is_under_autotuner(trace::StackId stack) const;

  // Whose kernel a launch from this stack runs. What Inductor generates is PyTorch's.
  [[nodiscard]] KernelOrigin kernel_origin(trace::StackId stack) const;

  // Whether the call came from PyTorch's autograd engine.
  [[nodiscard]] bool is_autograd(trace::StackId stack) const;
  // Whether it came from a function through which a program asks for a backward pass.
  [[nodiscard]] bool begins_backward(trace::StackId stack) const;

  // Whether it came from a method of the user's that Python calls when a value is used.
  [[nodiscard]] bool is_in_value_hook(trace::StackId stack) const;
  // Whether the hook itself made the call, is one that comparisons pass through, and calls no
  // vendor's library.
  [[nodiscard]] bool may_forward_comparison(trace::StackId stack) const;

 private:
  [[nodiscard]] std::span<const trace::Frame> find_user(trace::StackId stack,
                                                        trace::TextId kernel) const;
  // By a Python frame's file, or a native one's function.
  [[nodiscard]] bool has_frame_of(trace::StackId stack,
                                  std::span<const std::string_view> names) const;
  [[nodiscard]] std::size_t runtime_depth(std::span<const trace::Frame> frames) const;
  [[nodiscard]] const trace::Frame* native_caller(std::span<const trace::Frame> frames) const;

  const Symbols& symbols_;
};

}  // namespace gaia::analysis
