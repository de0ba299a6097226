#include "analysis/verdict/summary.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "analysis/wording/wording.h"
#include "trace/modules.h"

namespace gaia::analysis {
namespace {

constexpr std::array kKindNames{"event", "clock", "cupti", "nvtx"};
constexpr std::size_t kBuildIdDigits = 12;

// Made of nothing that changes from run to run.
std::string key_of(std::span<const trace::Frame> frames, const Symbols& symbols) {
  if (frames.empty()) return "unknown";
  const trace::Frame& frame = frames.front();
  if (frame.kind == trace::FrameKind::python) {
    return fmt::format("{}:{}", trace::file_name(symbols.text(frame.file)), frame.line);
  }
  const std::string_view build_id = symbols.build_id(frame.module).substr(0, kBuildIdDigits);
  return fmt::format("{}+{:#x}",
                     build_id.empty() ? trace::file_name(symbols.text(frame.module)) : build_id,
                     frame.offset);
}

// The innermost range round the first window, or else the outermost within it.
std::string label_of(const Benchmark& benchmark, const Symbols& symbols) {
  const Window& window = benchmark.first();
  const Range* around = nullptr;
  const Range* within = nullptr;
  for (const Range& range : benchmark.process->ranges) {
    if (range.begin.thread != window.start.thread) continue;
    if (range.begin.entry <= window.start.entry && window.stop.entry <= range.end.entry) {
      if (around == nullptr || range.begin.entry > around->begin.entry) around = &range;
    } else if (window.contains(range.begin.entry) && window.contains(range.end.entry)) {
      if (within == nullptr || range.begin.entry < within->begin.entry) within = &range;
    }
  }
  const Range* const chosen = around != nullptr ? around : within;
  return chosen != nullptr ? symbols.text(chosen->name) : "";
}

std::vector<KernelSummary> kernels_of(const Benchmark& benchmark, const Symbols& symbols) {
  struct Totals {
    std::size_t launches = 0;
    std::size_t timed = 0;
    double device_ns = 0;
  };
  const Process& process = *benchmark.process;
  std::map<trace::TextId, Totals> totals;
  std::vector<trace::TextId> in_order;
  for (const Window& window : benchmark.windows) {
    for (const OpId op : window.work) {
      for (const TaskId leaf : process.leaves_of(op)) {
        const Task& task = process.tasks[leaf];
        if (task.kind == TaskKind::kernel && totals[task.kernel].launches++ == 0) {
          in_order.push_back(task.kernel);
        }
      }
      for (const DeviceSpan& span : process.spans_of(op)) {
        ++totals[span.kernel].timed;
        totals[span.kernel].device_ns +=
            static_cast<double>(span.end_ns) - static_cast<double>(span.start_ns);
      }
    }
  }
  std::vector<KernelSummary> kernels;
  for (const trace::TextId name : in_order) {
    const Totals& total = totals[name];
    kernels.push_back({demangle(symbols.text(name)), total.launches});
    if (total.timed > 0 && name != trace::TextId::none) {
      kernels.back().device_us = total.device_ns / 1000 / static_cast<double>(total.timed);
    }
  }
  return kernels;
}

// Of the last window.
const Task* main_kernel_of(const Benchmark& benchmark) {
  const Process& process = *benchmark.process;
  std::map<trace::TextId, double> device_ns;
  std::map<trace::TextId, std::pair<std::size_t, const Task*>> launches;  // and the largest
  for (const OpId op : benchmark.last().work) {
    for (const DeviceSpan& span : process.spans_of(op))
      device_ns[span.kernel] +=
          static_cast<double>(span.end_ns) - static_cast<double>(span.start_ns);
    for (const TaskId leaf : process.leaves_of(op)) {
      const Task& task = process.tasks[leaf];
      if (task.kind != TaskKind::kernel) continue;
      auto& [count, largest] = launches[task.kernel];
      if (count++ == 0 || task.blocks() > largest->blocks()) largest = &task;
    }
  }
  const auto main = std::ranges::max_element(launches, {}, [&](const auto& kernel) {
    return std::pair(device_ns[kernel.first], kernel.second.first);
  });
  return main != launches.end() ? main->second.second : nullptr;
}

std::uint64_t moved_bytes_of(const Process& process, const Window& window) {
  std::uint64_t bytes = 0;
  for (const OpId op : window.work) {
    for (const TaskId leaf : process.leaves_of(op)) bytes += process.tasks[leaf].bytes;
  }
  return bytes;
}

BenchmarkSummary summarize_one(const Benchmark& benchmark, const Symbols& symbols) {
  const Window& first = benchmark.first();
  const TimingFunction harness(symbols, first.start.stack, first.stop.stack);
  // A timer class is the user's code too, but the harness is the place that they know.
  std::span<const trace::Frame> frames = CodeRoles(symbols).from_user(first.start.stack);
  if (!harness.frames().empty())
    frames = frames.last(std::min(frames.size(), harness.frames().size()));

  std::vector<double> actual;
  for (const Window& window : benchmark.windows) {
    if (const auto time = busy_us(*benchmark.process, window.work)) actual.push_back(*time);
  }
  const std::optional<double> busy = median(std::move(actual));
  const std::optional<double> reported = median(reported_times_us(benchmark));
  const Task* const main = main_kernel_of(benchmark);
  return {
      .key = key_of(frames, symbols),
      .kind = kKindNames.at(static_cast<std::size_t>(benchmark.kind())),
      .label = label_of(benchmark, symbols),
      .harness = harness.frames().empty()
                     ? ""
                     : qualified_name(symbols.text(harness.frames().front().function)),
      .stack = Wording(symbols, *benchmark.process).stack(frames),
      .pid = benchmark.process->identity.pid,
      .windows = benchmark.windows.size(),
      .reported_us = reported,
      .actual_us = busy,
      .device_us = busy,
      .kernels = kernels_of(benchmark, symbols),
      .main_kernel = main != nullptr ? qualified_name(demangle(symbols.text(main->kernel))) : "",
      .main_grid = main != nullptr ? main->grid : trace::Dimensions{},
      .moved_bytes = moved_bytes_of(*benchmark.process, benchmark.last()),
      .busy_share = busy && reported > 0
                        ? std::optional(std::min(1.0, *busy / reported.value_or(1)))
                        : std::nullopt,
      .by_library = benchmark.by_library,
      .printed = benchmark.printed() == Printed::yes};
}

}  // namespace

std::vector<BenchmarkSummary> summarize(std::span<const Benchmark> benchmarks,
                                        const Symbols& symbols) {
  std::vector<BenchmarkSummary> summaries;
  std::map<std::string, std::size_t> uses;
  for (const Benchmark& benchmark : benchmarks) {
    BenchmarkSummary& summary = summaries.emplace_back(summarize_one(benchmark, symbols));
    // An autotuner runs under the user's line, and how many benchmarks it makes varies.
    if (benchmark.by_library) summary.key += "/library";
    // And whether a figure is recognised may vary, which must not renumber the others.
    if (benchmark.first().reason == Reason::printed_figure) summary.key += "/printed";
    if (const std::size_t use = ++uses[summary.key]; use > 1)
      summary.key += fmt::format("#{}", use);
  }
  return summaries;
}

}  // namespace gaia::analysis
