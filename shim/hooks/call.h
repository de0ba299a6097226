// One intercepted driver call. The hook stamps it, lets the driver run, and only then describes
// it, so that the shim's own work never delays a submission.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <type_traits>

#include "shim/experiments/device_fences.h"
#include "shim/experiments/host_fences.h"
#include "shim/experiments/probes.h"
#include "shim/os/driver.h"
#include "shim/os/uncancellable.h"
#include "shim/record/hook_table.h"
#include "shim/record/plan.h"
#include "shim/record/recorder.h"

namespace gaia::shim {

class Call {
 public:
  // `target` is the stream that the call names, if any.
  Call(Recorder& recorder, HookId hook, CUstream target) : recorder_(recorder), hook_(hook) {
    shielded(recorder_, [&] {
      if (fencing.load(std::memory_order_relaxed)) [[unlikely]]
        fence_ahead(target);
      recorder_.begin_call(header_);
    });
  }

  // Stamps the exit, and describes the call if it succeeded. A failed call is kept without its
  // arguments, unless `describe_failure`.
  void finish(CUresult result, bool describe_failure, auto&& describe) noexcept {
    shielded(recorder_, [&] {
      // The experiments wait for the device, and write files.
      const Uncancellable uncancellable(fencing.load(std::memory_order_relaxed) ||
                                        watching_data.load(std::memory_order_relaxed));
      stamp_exit(result);
      if (result == CUDA_SUCCESS || describe_failure) {
        describe();
      } else if (result != CUDA_ERROR_NOT_READY) {  // polling gives these by the million
        record(trace::Nothing{});
      }
    });
  }

  template <class T>
  void record(const T& action) {
    if (!prepared_) prepare_header();
    recorder_.write_call(header_, action);
    if (fencing.load(std::memory_order_relaxed)) [[unlikely]]
      show_fences(action);
  }

  // For calls that hand out a handle or an address. Until they return, another thread may still
  // use the object that had it before.
  template <class T>
  void record_creation(const T& action) {
    header_.entry += std::exchange(header_.span, 0);
    record(action);
  }

  // What the handle means at this entry point.
  [[nodiscard]] trace::Handle stream(CUstream handle) const;
  [[nodiscard]] trace::Handle context();
  // For a call that names its context instead of using the current one.
  void set_context(trace::Handle context);
  [[nodiscard]] const trace::CallHeader& header() {
    if (!prepared_) prepare_header();
    return header_;
  }
  [[nodiscard]] bool succeeded() const { return header_.result == CUDA_SUCCESS; }
  [[nodiscard]] std::uint32_t result() const { return header_.result; }
  [[nodiscard]] Recorder& recorder() const { return recorder_; }

 private:
  void stamp_exit(CUresult result);
  void prepare_header();
  void fence_ahead(CUstream target);

  void show_fences(const auto& action) {
    if constexpr (requires { action.stream; }) {
      if (hook(hook_).role == HookRole::work && succeeded()) {
        device_fences::after_work(recorder_, header_, action.stream);
        host_fences::after_work(header_);
      }
    }
    if constexpr (requires { device_fences::after(recorder_, header_, action); }) {
      device_fences::after(recorder_, header_, action);
    }
    if constexpr (requires { host_fences::after(action); }) host_fences::after(action);
    if constexpr (requires { probes::after(recorder_, header_, action); })
      probes::after(recorder_, header_, action);
  }

  Recorder& recorder_;
  HookId hook_;
  trace::CallHeader header_;
  bool prepared_ = false;
};

// A describer that takes this also sees the calls that failed.
class Attempt : public Call {
 public:
  using Call::Call;
};

// An argument that a handler only passes on. Every hooked function takes integers and pointers,
// which the x86-64 ABI passes alike, each in a register or stack slot of its own.
using Word = std::uintptr_t;

// The real function behind a hook.
template <class... Args>
struct Forward {
  HookId hook;
  void* function;

  CUresult operator()(Args... args) const {
    if (function == nullptr) return CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND;
    return reinterpret_cast<CUresult (*)(Args...)>(function)(args...);
  }

  // Stamps `invoke`, which makes the real call, and then lets `describe` record it.
  template <class Kind = Call>
  CUresult observe(auto&& invoke, auto&& describe, CUstream stream = nullptr) const {
    const Entered entered;
    if (entered.recorder() == nullptr) return invoke();
    Kind call(*entered.recorder(), hook, stream);
    const CUresult result = invoke();
    call.finish(result, std::is_same_v<Kind, Attempt>, [&] { describe(call); });
    return result;
  }
};

}  // namespace gaia::shim
