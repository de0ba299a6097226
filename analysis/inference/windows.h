// Timed windows, and the benchmarks that they form.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/inference/code_roles.h"
#include "analysis/inference/decisions.h"
#include "analysis/model/model.h"

namespace gaia::analysis {

enum class WindowKind : std::uint8_t { event, clock, cupti, nvtx };

// Why a clock window whose stop was read too early may still be no error.
enum class Excuse : std::uint8_t {
  none,
  covered_later,
  covered_by_caller,
  no_timing,  // a lap, a budget or a look at the host: a benchmark only if the program reports it
};

// Whether a figure in the program's output is this window's time.
enum class Printed : std::uint8_t { not_seen, perhaps, yes };

struct Window {
  WindowKind kind{};
  Origin start;
  Origin stop;
  OpId start_op = kNoOp;  // event windows only
  OpId stop_op = kNoOp;
  std::optional<double> reported_us;
  std::vector<OpId> work;  // in order of submission
  Reason reason{};         // why it was formed, or why it is no timing
  Excuse excuse{};
  Printed printed{};
  bool counts_cpu_time = false;
  bool encloses_others = false;  // a total round other windows, such as a time budget

  // Such a read has no stack, so `start` borrows the stop's.
  [[nodiscard]] bool begins_before_cuda() const { return start.entry == 0; }
  [[nodiscard]] bool contains(Sequence sequence) const {
    return start.entry <= sequence && sequence <= stop.exit();
  }
};

struct Benchmark {
  const Process* process = nullptr;
  // A process's benchmarks share one list, so that no window is held twice while they are formed.
  std::shared_ptr<const std::vector<Window>> list;
  std::span<const Window> windows;  // in order of their start, and never none
  bool by_library = false;

  static Benchmark of(const Process& process, std::vector<Window> windows) {
    const auto list = std::make_shared<const std::vector<Window>>(std::move(windows));
    return {&process, list, *list};
  }

  [[nodiscard]] const Window& first() const { return windows.front(); }
  [[nodiscard]] const Window& last() const { return windows.back(); }
  [[nodiscard]] WindowKind kind() const { return first().kind; }
  [[nodiscard]] bool is_timing() const { return first().excuse != Excuse::no_timing; }
  [[nodiscard]] Printed printed() const {
    return std::ranges::max_element(windows, {}, &Window::printed)->printed;
  }
  [[nodiscard]] bool has_work() const {
    return std::ranges::any_of(windows, [](const Window& window) { return !window.work.empty(); });
  }
  [[nodiscard]] std::size_t windows_begun_by(Sequence sequence) const {
    return static_cast<std::size_t>(
        std::ranges::upper_bound(windows, sequence, {},
                                 [](const Window& window) { return window.start.entry; }) -
        windows.begin());
  }
  // The window in whose span this sequence number lies, or null.
  [[nodiscard]] const Window* window_at(Sequence sequence) const {
    const std::size_t begun = windows_begun_by(sequence);
    return begun > 0 && windows[begun - 1].contains(sequence) ? &windows[begun - 1] : nullptr;
  }
};

std::vector<double> reported_times_us(const Benchmark& benchmark);

// The function that makes both marks of a window: where their stacks part.
class TimingFunction {
 public:
  TimingFunction(const Symbols& symbols, trace::StackId start, trace::StackId stop);

  // The start mark's stack from this function outwards. Empty without stacks.
  [[nodiscard]] std::span<const trace::Frame> frames() const { return frames_; }

  // Where `stack` passes through this function, called from the same place: its frames from that
  // function inwards, innermost first. Otherwise none.
  [[nodiscard]] std::span<const trace::Frame> beneath(std::span<const trace::Frame> stack) const;

  bool operator==(const TimingFunction& other) const { return beneath(other.frames_).size() == 1; }

 private:
  std::span<const trace::Frame> frames_;
};

// Both marks' stacks from the user's own line outwards, less a helper such as `now` that makes
// both.
std::pair<std::span<const trace::Frame>, std::span<const trace::Frame>> parting_frames(
    const Symbols& symbols, trace::StackId start, trace::StackId stop);

using HelperLines = std::pair<Symbols::FrameKey, Symbols::FrameKey>;
// The innermost line of each of those.
HelperLines helper_lines(const Symbols& symbols, trace::StackId start, trace::StackId stop);

bool same_line(const trace::Frame& left, const trace::Frame& right);
bool same_function(const trace::Frame& left, const trace::Frame& right);

bool passes_through(std::span<const trace::Frame> functions, std::span<const trace::Frame> stack);

// Whether two stacks part by calling different functions from one line, or not at all.
bool share_a_line(std::span<const trace::Frame> left, std::span<const trace::Frame> right);

// Whether it runs a kernel on the program's data: one that is handed two buffers, or one that other
// work uses too. A flush, a marker and a heartbeat keep to a buffer of their own.
bool handles_data(const Process& process, OpId op);
bool takes_two_buffers(const Process& process, OpId op);

// Everything submitted between the marks, by any thread.
std::vector<OpId> work_between(const Process& process, const Origin& start, const Origin& stop);

// Whether the order puts the operation inside the window.
bool encloses(const Process& process, const Window& window, OpId op);

// The device's work that it does not.
std::vector<OpId> outstanding_in(const Process& process, const Window& window);

// The time for which the device was busy with the work, or nothing where CUPTI missed a kernel.
std::optional<double> busy_us(const Process& process, std::span<const OpId> work);

}  // namespace gaia::analysis
