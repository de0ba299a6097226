#include "cli/render/benchmarks_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/report/formats.h"

namespace gaia::cli {
namespace {

using namespace analysis;

// Blocks are listed while there is room for their first line.
constexpr std::size_t kMostLinesOfMistake = 6;
constexpr std::size_t kMostLinesWithoutFindings = 40;
constexpr std::size_t kMostRowsOfSweep = 8;
// Below this, a ratio between the two times is noise and tracer overhead.
constexpr double kRatioWorthShowing = 1.5;

std::string name_text(const std::string& name) {
  return printable(beginning_of(name, kLongestName));
}

std::string label_text(const BenchmarkSummary& benchmark) {
  return benchmark.label.empty() ? "" : '"' + name_text(benchmark.label) + '"';
}

// "bench.py:41  main", or "bench.py:60  main → time_call (timing.py:12)"
std::string place_text(const BenchmarkSummary& benchmark) {
  const std::string timer = printable(location_text(benchmark.stack));
  if (benchmark.caller == 0) return timer + "  " + name_text(benchmark.harness);
  const SourceFrame& caller = benchmark.stack.at(benchmark.caller);
  return fmt::format("{}  {} → {} ({})", printable(location_text({caller})),
                     name_text(caller.function), name_text(benchmark.stack.front().function),
                     timer);
}

// "<<<(64, 64)>>>", or the bytes where no kernel runs
std::string extent_text(const BenchmarkSummary& benchmark) {
  const auto [x, y, z] = benchmark.main_grid;
  if (x == 0) return benchmark.moved_bytes > 0 ? "moves " + size_text(benchmark.moved_bytes) : "";
  const std::string depth = z > 1 ? fmt::format(", {}", z) : "";
  return fmt::format("<<<{}>>>",
                     y > 1 || z > 1 ? fmt::format("({}, {}{})", x, y, depth) : std::to_string(x));
}

std::string other_kernels_text(const BenchmarkSummary& benchmark) {
  const std::size_t kernels = benchmark.main_grid[0] != 0 ? benchmark.kernels.size() : 0;
  return kernels > 1 ? " and " + counted(kernels - 1, "other kernel") : "";
}

// "sgemm<<<(64, 64)>>> and 2 other kernels"
std::string work_text(const BenchmarkSummary& benchmark) {
  return name_text(benchmark.main_kernel) + extent_text(benchmark) + other_kernels_text(benchmark);
}

std::string stirring_text(const BenchmarkSummary& benchmark) {
  std::vector<std::string> parts;
  if (benchmark.written_bytes)
    parts.push_back(*benchmark.written_bytes > 0
                        ? "it rewrites " + size_text(*benchmark.written_bytes)
                        : "it rewrites no data");
  if (benchmark.follows_inputs)
    parts.emplace_back(*benchmark.follows_inputs ? "the result follows the inputs"
                                                 : "changed inputs change nothing");
  if (!benchmark.stir_problem.empty())
    parts.push_back("its inputs were not tested: " + benchmark.stir_problem);
  return joined(std::move(parts), "; ");
}

std::string timing_text(const BenchmarkSummary& benchmark, Command command) {
  std::string times;
  if (benchmark.reported_us) times = "reported " + duration_text(*benchmark.reported_us);
  const std::string joint = times.empty() ? "" : ", ";
  if (benchmark.actual_us) {
    times += joint +
             (command == Command::verify && !benchmark.is_rewound ? "fenced " : "the work takes ") +
             duration_text(*benchmark.actual_us);
  } else if (benchmark.judged && !benchmark.actual_problem.empty()) {
    times += joint + "not fenced: " + benchmark.actual_problem;
  }
  const double reported = benchmark.reported_us.value_or(0);
  if (benchmark.needs_no_fence) {
    times += " (no fence was needed)";
  } else if (const double actual = benchmark.actual_us.value_or(0);
             reported > 0 && actual >= kRatioWorthShowing * reported) {
    times += fmt::format(" ({:.{}f}×)", actual / reported, actual < 10 * reported ? 1 : 0);
  }
  if (benchmark.speedup) times += fmt::format(", speed-up {:.2f}×", *benchmark.speedup);
  if (benchmark.claimed || benchmark.printed)
    times += benchmark.claimed ? " [claimed]" : " [printed]";
  if (!benchmark.judged) times += " [not judged]";
  if (benchmark.part != Part::subject) times += fmt::format(" [{}]", name_of(benchmark.part));
  return times;
}

// Evenly spread, with the first and the last.
std::vector<std::size_t> thinned(const std::vector<std::size_t>& rows, std::size_t most) {
  if (rows.size() <= most) return rows;
  std::vector<std::size_t> kept(most);
  for (std::size_t i = 0; i < most; ++i) kept[i] = rows[i * (rows.size() - 1) / (most - 1)];
  return kept;
}

}  // namespace

bool BenchmarkRows::is_folded(std::size_t index) const {
  const BenchmarkSummary& benchmark = report_.benchmarks[index];
  return benchmark.part != Part::subject && !benchmark.speedup && !report_.is_verbose();
}

std::string BenchmarkRows::of_mistake(std::size_t lead, std::span<const std::size_t> all) {
  std::vector<std::size_t> indices{lead};
  std::ranges::copy_if(all, std::back_inserter(indices),
                       [&](std::size_t index) { return index != lead && !is_folded(index); });
  return list(indices, kMostLinesOfMistake, "with the same mistake");
}

std::string BenchmarkRows::of_the_rest(const std::set<std::size_t>& held_back) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < report_.benchmarks.size(); ++i) {
    if (!report_.benchmarks[i].by_library && !is_folded(i) && !held_back.contains(i))
      indices.push_back(i);
  }
  return list(indices, kMostLinesWithoutFindings, "without findings");
}

std::string BenchmarkRows::folded_text() const {
  std::map<Part, std::size_t> folded;
  for (std::size_t i = 0; i < report_.benchmarks.size(); ++i) {
    if (is_folded(i) && !listed_.contains(i)) ++folded[report_.benchmarks[i].part];
  }
  std::vector<std::string> parts;
  if (const std::size_t count = folded[Part::warm_up]; count > 0)
    parts.push_back(
        counted(count, "warm-up, first step or estimate", "warm-ups, first steps or estimates"));
  if (const std::size_t count = folded[Part::total]; count > 0)
    parts.push_back(counted(count, "total or time limit", "totals or time limits"));
  return joined(parts, "; ");
}

std::string BenchmarkRows::list(const std::vector<std::size_t>& indices, std::size_t most_lines,
                                std::string_view which) {
  std::vector<Block> blocks;
  std::map<std::size_t, std::size_t> by_sweep;
  for (const std::size_t index : indices) {
    if (!listed_.insert(index).second) continue;
    const std::optional<std::size_t> sweep = report_.benchmarks[index].sweep;
    const std::size_t block =
        sweep ? by_sweep.try_emplace(*sweep, blocks.size()).first->second : blocks.size();
    if (block == blocks.size()) blocks.emplace_back();
    blocks[block].push_back(index);
  }
  std::string text;
  std::size_t left_out = 0;
  for (const Block& block : blocks) {
    if (!report_.is_verbose() &&
        static_cast<std::size_t>(std::ranges::count(text, '\n')) >= most_lines) {
      left_out += block.size();
    } else {
      text += block.size() > 1 ? sweep_text(block) : single_text(report_.benchmarks[block.front()]);
    }
  }
  if (left_out > 0) text += fmt::format("and {} {}\n", counted(left_out, "more benchmark"), which);
  return text;
}

std::string BenchmarkRows::single_text(const BenchmarkSummary& benchmark) const {
  std::string what = place_text(benchmark);
  if (!benchmark.label.empty()) what += ' ' + label_text(benchmark);
  what +=
      (what.ends_with(' ') ? "" : ", ") + counted(benchmark.windows, benchmark.kind + " window");
  const std::string busy = benchmark.busy_share ? fmt::format("the device is busy for {:.0f}%",
                                                              100 * *benchmark.busy_share)
                                                : "";
  const std::string details = joined({work_text(benchmark), busy, stirring_text(benchmark)}, "; ");
  return fmt::format("{}  {}\n", paint_(Style::bold, padded(what, 48)),
                     timing_text(benchmark, report_.command)) +
         (details.empty() ? "" : "    " + paint_(Style::faint, details) + '\n');
}

std::string BenchmarkRows::sweep_text(Block rows) const {
  std::ranges::sort(rows);
  const BenchmarkSummary& first = report_.benchmarks[rows.front()];
  const bool has_one_kernel =
      !first.main_kernel.empty() && std::ranges::all_of(rows, [&](std::size_t row) {
        return report_.benchmarks[row].main_kernel == first.main_kernel;
      });
  const Block shown = thinned(rows, report_.is_verbose() ? rows.size() : kMostRowsOfSweep);
  std::string text =
      paint_(Style::bold, fmt::format("{}, {} of {} windows", place_text(first),
                                      counted(rows.size(), "benchmark"), first.kind));
  if (has_one_kernel) text += "  " + paint_(Style::faint, name_text(first.main_kernel));
  text += '\n';

  std::vector<std::string> sizes;
  std::size_t size_columns = 0;
  for (const std::size_t row : shown) {
    const BenchmarkSummary& benchmark = report_.benchmarks[row];
    const std::string work = has_one_kernel ? extent_text(benchmark) + other_kernels_text(benchmark)
                                            : work_text(benchmark);
    sizes.push_back(joined({label_text(benchmark), work}, " "));
    size_columns = std::max(size_columns, columns_of(sizes.back()));
  }
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const BenchmarkSummary& benchmark = report_.benchmarks[shown[i]];
    text += fmt::format("    {}  {:>12}  {}\n", padded(sizes[i], size_columns),
                        counted(benchmark.windows, "window") + (benchmark.windows == 1 ? " " : ""),
                        timing_text(benchmark, report_.command));
    if (const std::string stirring = stirring_text(benchmark); !stirring.empty())
      text += "        " + paint_(Style::faint, stirring) + '\n';
  }
  if (shown.size() < rows.size())
    text +=
        fmt::format("    and {} between these: --verbose lists all\n", rows.size() - shown.size());
  return text;
}

}  // namespace gaia::cli
