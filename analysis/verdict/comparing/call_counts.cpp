#include "analysis/verdict/comparing/call_counts.h"

namespace gaia::analysis {
namespace {

// do_bench_cudagraph times five plain calls. PyTorch's Timer times 1, 10, 100 and so on, and keeps
// the last of those numbers.
constexpr std::size_t kCallsOfGraphEstimate = 5;
constexpr std::size_t kGrowthOfBlocks = 10;
constexpr std::string_view kBlockEstimate = "_estimate_block_size";

bool starts_in(const Window& window, const Symbols& symbols, std::string_view function) {
  return std::ranges::any_of(symbols.frames(window.start.stack), [&](const trace::Frame& frame) {
    return symbols.text(frame.function).ends_with(function);
  });
}

// Those with work, the latest first. An autotuner's are no part of the harness.
std::vector<const Window*> windows_before(const Benchmark& benchmark, const JudgedRun& run) {
  std::vector<const Window*> windows;
  for (const Benchmark& other : run.benchmarks) {
    if (other.process != benchmark.process || other.by_library) continue;
    for (const Window& window : other.windows) {
      if (!window.work.empty() && window.stop.entry <= benchmark.first().start.entry)
        windows.push_back(&window);
    }
  }
  std::ranges::sort(windows, std::greater<>(), [](const Window* w) { return w->start.entry; });
  return windows;
}

std::optional<std::size_t> launches_per_call(const TimedBenchmark& timed) {
  if (!timed.time.is_per_launch) return std::nullopt;
  const Benchmark& benchmark = timed.run.benchmarks[timed.index];
  const std::vector<const Window*> earlier = windows_before(benchmark, timed.run);
  if (earlier.empty()) return std::nullopt;
  const std::size_t filled = launches_in(*benchmark.process, benchmark.first());

  if (starts_in(benchmark.first(), timed.symbols, "do_bench_cudagraph")) {
    const std::size_t estimated = launches_in(*benchmark.process, *earlier.front());
    // Older releases estimate with a graph of one call.
    const bool has_plain_calls = starts_in(*earlier.front(), timed.symbols, "do_bench_cudagraph") &&
                                 earlier.front()->work.size() == estimated &&
                                 estimated % kCallsOfGraphEstimate == 0;
    const std::size_t launches = estimated / kCallsOfGraphEstimate;
    return has_plain_calls && filled % launches == 0 ? std::optional(launches) : std::nullopt;
  }
  if (starts_in(benchmark.first(), timed.symbols, kBlockEstimate)) return std::nullopt;
  std::optional<std::size_t> launches;
  for (const Window* const window : earlier) {
    if (!starts_in(*window, timed.symbols, kBlockEstimate)) break;
    if (launches && *launches % kGrowthOfBlocks != 0) return std::nullopt;
    launches = launches ? *launches / kGrowthOfBlocks : filled;
  }
  return launches;
}

BenchmarkTime of_launches(BenchmarkTime time, std::size_t launches) {
  const auto factor = static_cast<double>(launches);
  time.us *= factor;
  if (time.interval) {
    time.interval->low *= factor;
    time.interval->high *= factor;
  }
  time.is_per_launch = false;
  return time;
}

}  // namespace

std::size_t launches_in(const Process& process, const Window& window) {
  std::size_t launches = 0;
  for (const OpId op : window.work) launches += process.leaves_of(op).size();
  return std::max<std::size_t>(launches, 1);
}

std::optional<Speedup> speedup_of_calls(const TimedBenchmark& baseline,
                                        const TimedBenchmark& candidate) {
  const std::optional<std::size_t> before = launches_per_call(baseline);
  const std::optional<std::size_t> after = launches_per_call(candidate);
  const bool are_counted = before && after;
  return speedup_between(are_counted ? of_launches(baseline.time, *before) : baseline.time,
                         baseline.run.report.benchmarks[baseline.index],
                         are_counted ? of_launches(candidate.time, *after) : candidate.time,
                         candidate.run.report.benchmarks[candidate.index]);
}

}  // namespace gaia::analysis
