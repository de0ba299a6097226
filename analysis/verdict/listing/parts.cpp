#include "analysis/verdict/listing/parts.h"

#include <map>

#include "analysis/model/sorting.h"
#include "analysis/report/formats.h"
#include "analysis/verdict/comparing/warm_ups.h"

namespace gaia::analysis {
namespace {

// Each is held against all the others, and a warm-up stands near what it prepares.
constexpr std::size_t kMostSearchedAtOnce = 256;

using Listed = std::vector<std::size_t>;  // benchmarks

Listed subjects_of(const JudgedRun& run) {
  Listed subjects;
  for (std::size_t i = 0; i < run.benchmarks.size(); ++i) {
    const BenchmarkSummary& summary = run.report.benchmarks[i];
    if (summary.judged && !summary.by_library && summary.part == Part::subject)
      subjects.push_back(i);
  }
  return subjects;
}

// A harness looks at a clock to know when to stop, and a profiler has one round each of its layers.
void mark_totals(JudgedRun& run) {
  const Listed subjects = subjects_of(run);
  std::map<const Process*, std::vector<std::pair<Sequence, Sequence>>> spans;
  for (const std::size_t i : subjects) {
    const Benchmark& benchmark = run.benchmarks[i];
    if (!benchmark.has_work()) continue;
    for (const Window& window : benchmark.windows)
      spans[benchmark.process].emplace_back(window.start.entry, window.stop.entry);
  }
  for (auto& entry : spans) keep_sorted(entry.second);

  Listed totals;
  for (const std::size_t i : subjects) {
    const Benchmark& benchmark = run.benchmarks[i];
    const BenchmarkSummary& summary = run.report.benchmarks[i];
    if (benchmark.kind() != WindowKind::clock || summary.printed || summary.claimed) continue;
    const auto& inner = spans[benchmark.process];
    const auto is_total = [&](const Window& window) {
      const auto next = std::ranges::upper_bound(inner, std::pair(window.start.entry, kNever));
      return window.encloses_others || (next != inner.end() && next->second < window.stop.entry);
    };
    if (std::ranges::all_of(benchmark.windows, is_total)) totals.push_back(i);
  }
  if (totals.size() == subjects.size()) return;
  for (const std::size_t i : totals) run.report.benchmarks[i].part = Part::total;
}

// A figure that the program shows is a result, unless it is a first step: the same line of the same
// timer gives more. So is that of a kind of timer which no other benchmark has.
bool stands_alone(const JudgedRun& run, const Symbols& symbols, std::size_t own,
                  std::span<const std::size_t> all) {
  const auto stop_of = [&](std::size_t i) {
    const Window& window = run.benchmarks[i].first();
    return helper_lines(symbols, window.start.stack, window.stop.stack).second;
  };
  const BenchmarkSummary& summary = run.report.benchmarks[own];
  return summary.claimed || std::ranges::none_of(all, [&](std::size_t other) {
           return other != own && run.benchmarks[other].kind() == run.benchmarks[own].kind() &&
                  (!summary.printed || stop_of(other) == stop_of(own));
         });
}

void mark_warm_ups(JudgedRun& run, const Symbols& symbols) {
  Listed subjects = subjects_of(run);
  std::erase_if(subjects, [&](std::size_t i) {
    return !run.benchmarks[i].has_work() || run.benchmarks[i].last().encloses_others;
  });
  for (std::span<const std::size_t> rest = subjects; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kMostSearchedAtOnce));
    rest = rest.subspan(some.size());
    for (const std::size_t i : find_warm_ups(run, {some.begin(), some.end()})) {
      if (!stands_alone(run, symbols, i, some)) run.report.benchmarks[i].part = Part::warm_up;
    }
  }
}

void number_sweeps(JudgedRun& run, const Symbols& symbols) {
  std::map<std::tuple<const Process*, WindowKind, PlaceId, PlaceId>, std::size_t> firsts;
  std::size_t sweeps = 0;
  for (const std::size_t i : subjects_of(run)) {
    const Benchmark& benchmark = run.benchmarks[i];
    const auto [first, is_new] = firsts.try_emplace(
        {benchmark.process, benchmark.kind(), symbols.place(benchmark.first().start.stack),
         symbols.place(benchmark.first().stop.stack)},
        i);
    if (is_new) continue;
    std::optional<std::size_t>& sweep = run.report.benchmarks[first->second].sweep;
    if (!sweep) sweep = sweeps++;
    run.report.benchmarks[i].sweep = sweep;
  }
}

// Several benchmarks whose timer starts on one line.
class SharedTimer {
 public:
  SharedTimer(const JudgedRun& run, const Symbols& symbols, const Listed& rows)
      : run_(run), symbols_(symbols), roles_(symbols), rows_(rows) {}

  // How many frames out their callers' lines are. 0 where the timer's own function runs the sweep.
  [[nodiscard]] std::size_t depth_of_callers() const {
    const Stack first = stack_of(rows_.front());
    std::size_t parting = first.size();
    for (const std::size_t row : rows_) {
      const auto own = std::ranges::mismatch(first, stack_of(row), same_line).in1;
      parting = std::min(parting, static_cast<std::size_t>(own - first.begin()));
    }
    if (parting < first.size()) return parting;
    const std::size_t caller = user_from(rows_.front(), 1);
    const bool is_helper = caller == 1 && (first[caller].file != first.front().file ||
                                           works_between_rows(first[caller]));
    return is_helper ? caller : 0;
  }

  // The first line of the user's at that depth or beyond, or else 0.
  [[nodiscard]] std::size_t user_from(std::size_t row, std::size_t depth) const {
    const Stack stack = stack_of(row);
    for (; depth < stack.size(); ++depth) {
      const trace::Frame& frame = stack[depth];
      // Python's `<string>` is no file to look at.
      if (frame.line != 0 && roles_.is_user(frame) && !symbols_.text(frame.file).starts_with('<'))
        return depth;
    }
    return 0;
  }

 private:
  using Stack = std::span<const trace::Frame>;

  [[nodiscard]] Stack stack_of(std::size_t row) const {
    return symbols_.frames(run_.benchmarks[row].first().start.stack)
        .last(run_.report.benchmarks[row].stack.size());
  }

  // As it does when it makes the next size's inputs.
  [[nodiscard]] bool works_between_rows(const trace::Frame& caller) const {
    const Benchmark& one = run_.benchmarks[rows_[0]];
    const Benchmark& next = run_.benchmarks[rows_[1]];
    if (one.process != next.process) return false;
    const Stack helper = stack_of(rows_[0]).first(1);
    return std::ranges::any_of(
        work_between(*one.process, one.last().stop, next.first().start), [&](OpId op) {
          const Stack stack = symbols_.frames(one.process->ops[op].origin.stack);
          return passes_through({&caller, 1}, stack) && !passes_through(helper, stack);
        });
  }

  const JudgedRun& run_;
  const Symbols& symbols_;
  CodeRoles roles_;
  const Listed& rows_;
};

void find_callers(JudgedRun& run, const Symbols& symbols) {
  std::map<std::string, Listed> by_line;
  for (const std::size_t i : subjects_of(run))
    by_line[line_key(run.report.benchmarks[i].stack)].push_back(i);
  for (const auto& entry : by_line) {
    if (entry.second.size() < 2) continue;
    const SharedTimer timer(run, symbols, entry.second);
    const std::size_t depth = timer.depth_of_callers();
    if (depth == 0) continue;
    for (const std::size_t row : entry.second)
      run.report.benchmarks[row].caller = timer.user_from(row, depth);
  }
}

}  // namespace

void assign_parts(JudgedRun& run, const Symbols& symbols) {
  mark_totals(run);
  mark_warm_ups(run, symbols);
  number_sweeps(run, symbols);
  find_callers(run, symbols);
}

}  // namespace gaia::analysis
