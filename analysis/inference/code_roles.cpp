#include "analysis/inference/code_roles.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fnmatch.h>

#include "analysis/inference/name_fragments.h"
#include "trace/modules.h"

namespace gaia::analysis {
namespace {

using namespace fragments;
using trace::Frame;
using trace::FrameKind;
using trace::ModuleRole;

bool is_runtime_function(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  return name.size() > 4 && name.starts_with("cuda") &&
         std::isupper(static_cast<unsigned char>(name[4])) != 0;
}

bool is_framework_file(const std::string& file) {
  const auto matches = [&](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), file.c_str(), 0) == 0;
  };
  return mentions(file, kFrameworks) || mentions(file, kGeneratedPython) ||
         (!trace::is_installed_package(file) &&
          std::ranges::any_of(kGeneratedOrStandardPython, matches));
}

bool is_python(const Frame& frame) { return frame.kind == FrameKind::python; }

bool remembered(std::optional<bool>& answer, auto&& find) {
  if (!answer) answer = find();
  return *answer;
}

}  // namespace

// How many frames belong to the CUDA runtime, which may be linked into the user's own binary. Its
// inner functions have no source lines, and no names or generated ones.
std::size_t CodeRoles::runtime_depth(std::span<const Frame> frames) const {
  for (std::size_t i = 0; i < frames.size() && !is_python(frames[i]); ++i) {
    const std::string& function = symbols_.text(frames[i].function);
    if (frames[i].line != 0) break;
    if (is_runtime_function(function)) return i + 1;
    if (!function.empty() && function.find("cudart") == std::string::npos) break;
  }
  return 0;
}

bool CodeRoles::is_user(const Frame& frame) const {
  const std::string& file = symbols_.text(frame.file);
  if (is_python(frame)) return !is_framework_file(file) && !trace::is_installed_package(file);
  const std::string& module = symbols_.text(frame.module);
  const std::string& function = symbols_.text(frame.function);
  return trace::module_role(module) == ModuleRole::user && !trace::is_installed_package(module) &&
         !trace::is_installed_package(file) && !mentions(file, kToolchainSources) &&
         !starts_with_any(bare_name(function), kLaunchStubs);
}

std::span<const Frame> CodeRoles::from_user(trace::StackId stack, trace::TextId kernel) const {
  const auto [depth, is_new] = symbols_.known_roles(stack).user_depths.try_emplace(kernel);
  if (is_new) depth->second = find_user(stack, kernel).size();
  return symbols_.frames(stack).last(depth->second);
}

std::span<const Frame> CodeRoles::find_user(trace::StackId stack, trace::TextId kernel) const {
  const std::span<const Frame> all = symbols_.frames(stack);
  const std::span<const Frame> frames = all.subspan(runtime_depth(all));
  const bool under_python = !frames.empty() && is_python(frames.back());
  std::string wrapper = bare_name(demangle(symbols_.text(kernel)));
  bool in_stub = false;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const std::string name = bare_name(symbols_.text(frames[i].function));
    // Only once: the function that launches a kernel may share its name.
    if (in_stub && !is_python(frames[i]) && name == wrapper) {
      wrapper.clear();
      continue;
    }
    in_stub = in_stub || name.find("__device_stub_") != std::string::npos;
    // A dataclass's `__init__` is generated, and stands in no file.
    if (i > 0 && symbols_.text(frames[i].file) == "<string>" &&
        symbols_.text(frames[i - 1].function) == "__post_init__")
      continue;
    // Under Python, native code without source lines is glue, such as Triton's launchers.
    if (is_user(frames[i]) && (!under_python || frames[i].line != 0)) return frames.subspan(i);
  }
  // The user's code may itself be installed as a package.
  const auto outside = std::ranges::find_if(frames, [&](const Frame& frame) {
    return is_python(frame) && !is_framework_file(symbols_.text(frame.file));
  });
  return outside != frames.end() ? std::span(outside, frames.end()) : frames;
}

Dialect CodeRoles::dialect(trace::StackId stack) const {
  const std::span<const Frame> frames = symbols_.frames(stack);
  const std::span<const Frame> user = from_user(stack);
  const bool user_writes_python = !user.empty() && is_python(user.front());
  // XLA submits work from threads of its own, on which nothing is the user's.
  const bool has_no_user =
      std::ranges::none_of(user, [&](const Frame& frame) { return is_user(frame); });
  for (const Frame& frame : frames) {
    const std::string& path = symbols_.text(is_python(frame) ? frame.file : frame.module);
    if ((user_writes_python || has_no_user) && mentions(path, kJaxPaths)) return Dialect::jax;
    if (user_writes_python && mentions(path, kCupyPaths)) return Dialect::cupy;
    if (user_writes_python && mentions(path, kPytorchPaths)) return Dialect::pytorch;
  }
  // In a stripped binary nothing tells the two apart, and the runtime is by far the commoner.
  const bool named = !frames.empty() && frames.front().function != trace::TextId::none;
  const bool from_python = !frames.empty() && is_python(frames.back());
  return runtime_depth(frames) > 0 || !(named || from_python) ? Dialect::runtime : Dialect::driver;
}

std::string CodeRoles::call_name(trace::StackId stack, trace::TextId api) const {
  const std::span<const Frame> frames = symbols_.frames(stack);
  const std::size_t depth = runtime_depth(frames);
  if (depth == 0) return symbols_.text(api);
  const std::string& function = symbols_.text(frames[depth - 1].function);
  const std::size_t start = function.find("cuda");
  return function.substr(start, function.find('_', start) - start);
}

// The innermost native frame that is not the driver's, the runtime's or the system's.
const Frame* CodeRoles::native_caller(std::span<const Frame> frames) const {
  for (const Frame& frame : frames.subspan(runtime_depth(frames))) {
    if (is_python(frame)) break;
    const ModuleRole role = trace::module_role(symbols_.text(frame.module));
    if (role == ModuleRole::user || role == ModuleRole::library) return &frame;
  }
  return nullptr;
}

bool CodeRoles::may_be_timer(trace::StackId stack) const {
  const std::span<const Frame> frames = symbols_.frames(stack);
  // The runtime reads clocks from its inner functions. A user's own may be called `cudaBench`.
  if (runtime_depth(frames) > 1) return false;
  const Frame* const caller = native_caller(frames);
  if (caller != nullptr &&
      trace::module_role(symbols_.text(caller->module)) == ModuleRole::library) {
    return false;
  }
  for (const Frame& frame : frames) {
    const std::string& file = symbols_.text(frame.file);
    if (is_python(frame)) {
      return mentions(file, kLibraryTimers) ||
             !(is_framework_file(file) || mentions(file, kNonTimerPackages));
    }
    const std::string function = qualified_name(symbols_.text(frame.function));
    const bool is_standard = function.starts_with("std::");
    if (is_standard ? mentions(function, kTimedWaits) : function.starts_with("spdlog::"))
      return false;
    if (!is_standard && (is_user(frame) || starts_with_any(function, kLaunchStubs))) return true;
  }
  return false;
}

bool CodeRoles::is_library_timer(trace::StackId stack) const {
  const std::span<const Frame> frames = symbols_.frames(stack);
  return !frames.empty() && mentions(symbols_.text(frames.front().file), kLibraryTimers);
}

bool CodeRoles::is_in_package(trace::StackId stack) const {
  const std::span<const Frame> frames = symbols_.frames(stack);
  return !frames.empty() && is_python(frames.front()) && from_user(stack).size() < frames.size() &&
         trace::is_installed_package(symbols_.text(frames.front().file)) &&
         !is_library_timer(stack);
}

bool CodeRoles::is_under_autotuner(trace::StackId stack) const {
  return remembered(symbols_.known_roles(stack).is_under_autotuner, [&] {
    return std::ranges::any_of(symbols_.frames(stack), [&](const Frame& frame) {
      return is_python(frame) && mentions(symbols_.text(frame.file), kAutotuners);
    });
  });
}

bool CodeRoles::is_librarys_own(trace::StackId stack) const {
  return remembered(symbols_.known_roles(stack).is_librarys_own, [&] {
    if (is_under_autotuner(stack)) return true;
    const std::span<const Frame> frames = symbols_.frames(stack);
    const Frame* const caller = native_caller(frames);
    if (caller == nullptr ||
        trace::module_role(symbols_.text(caller->module)) != ModuleRole::library) {
      return false;
    }
    // A framework also records events for the user, from its Event and profiler classes.
    return !has_frame_of(stack, kEventInterfaces);
  });
}

KernelOrigin CodeRoles::kernel_origin(trace::StackId stack) const {
  const std::span<const Frame> frames = symbols_.frames(stack);
  const Frame* const caller = native_caller(frames);
  const std::string_view module =
      caller != nullptr ? symbols_.text(caller->module) : std::string_view();
  if (trace::module_role(module) == ModuleRole::library) {
    const bool is_framework = starts_with_any(trace::file_name(module), kFrameworkModules);
    return is_framework ? KernelOrigin::framework : KernelOrigin::vendor;
  }
  const bool is_generated = std::ranges::any_of(frames, [&](const Frame& frame) {
    return is_python(frame) && mentions(symbols_.text(frame.file), kInductor);
  });
  return is_generated ? KernelOrigin::framework : KernelOrigin::own;
}

bool CodeRoles::has_frame_of(trace::StackId stack, std::span<const std::string_view> names) const {
  return std::ranges::any_of(symbols_.frames(stack), [&](const Frame& frame) {
    return mentions(symbols_.text(is_python(frame) ? frame.file : frame.function), names);
  });
}

bool CodeRoles::is_autograd(trace::StackId stack) const {
  return remembered(symbols_.known_roles(stack).is_autograd,
                    [&] { return has_frame_of(stack, kAutograd); });
}

bool CodeRoles::begins_backward(trace::StackId stack) const {
  return remembered(symbols_.known_roles(stack).begins_backward,
                    [&] { return has_frame_of(stack, kBackwardCalls); });
}

bool CodeRoles::is_in_value_hook(trace::StackId stack) const {
  return remembered(symbols_.known_roles(stack).is_in_value_hook, [&] {
    const std::span<const Frame> frames = symbols_.frames(stack);
    for (std::size_t i = 0; i < frames.size(); ++i) {
      if (!is_python(frames[i]) || !is_user(frames[i])) continue;
      const bool is_cached_property =
          i + 1 < frames.size() && symbols_.text(frames[i + 1].function) == "__get__";
      if (is_cached_property || starts_with_any(symbols_.text(frames[i].function), kValueHooks))
        return true;
    }
    return false;
  });
}

bool CodeRoles::may_forward_comparison(trace::StackId stack) const {
  const std::span<const Frame> frames = from_user(stack);
  return !frames.empty() &&
         starts_with_any(symbols_.text(frames.front().function), kComparisonHooks) &&
         kernel_origin(stack) != KernelOrigin::vendor;
}

}  // namespace gaia::analysis
