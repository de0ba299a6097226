// A benchmark whose windows hold no work. That is normal for a calibration and for timing host
// code. Otherwise its work ran elsewhere: afterwards (deferred-work), earlier (cached-result), or
// where nothing ties it to the windows (empty-window).
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

// Promising a result, or looking one up, takes less than this.
constexpr double kLeastHostWorkUs = 500;

class IdleBenchmark {
 public:
  explicit IdleBenchmark(const Evidence& evidence)
      : evidence_(evidence), process_(evidence.process), benchmark_(evidence.benchmark) {
    for (const Benchmark* const other : evidence.survey.benchmarks()) {
      if (is_working_benchmark(*other)) working_.push_back(other);
    }
    for (const auto& [stack, launches] : evidence.survey.kernels_by_stack()) {
      if (evidence.roles.is_under_autotuner(stack) || has_another_use(launches.back())) continue;
      // A flush comes before each window, and so never after the last.
      const Origin& latest = process_.ops[launches.back()].origin;
      const bool follows_last = launches.size() > 1 &&
                                latest.thread == benchmark_.last().stop.thread &&
                                latest.entry > benchmark_.last().stop.entry;
      std::ranges::copy_if(launches, std::back_inserter(untimed_), [&](OpId op) {
        return follows_last || (handles_data(process_, op) && !is_flush(op));
      });
    }
    std::ranges::sort(untimed_);
  }

  // Without another benchmark, this one is what the program is about.
  [[nodiscard]] bool stands_alone() const {
    return evidence_.is_the_claim ||
           (working_.empty() && std::ranges::none_of(evidence_.all, [&](const Benchmark& other) {
              return other.process != &process_ && !other.by_library && other.has_work();
            }));
  }

  // A kernel from a line that runs after most windows, or from a hook that runs when a value is
  // used.
  [[nodiscard]] OpId deferred_kernel() const {
    std::map<Symbols::FrameKey, std::set<std::size_t>> followed;
    for (const OpId op : untimed_) {
      const Origin& origin = process_.ops[op].origin;
      if (origin.thread != benchmark_.first().start.thread) continue;
      if (evidence_.roles.is_in_value_hook(origin.stack) && (stands_alone() || follows_sibling()))
        return op;
      const std::size_t begun = benchmark_.windows_begun_by(origin.entry);
      if (begun == 0) continue;
      std::set<std::size_t>& windows = followed[evidence_.survey.line_of(op)];
      windows.insert(begun);
      if (windows.size() >= std::max<std::size_t>(2, (benchmark_.windows.size() + 1) / 2))
        return op;
    }
    return kNoOp;
  }

  // A kernel that this same call of the harness ran while it warmed up.
  [[nodiscard]] OpId warm_up_kernel() const {
    const TimingFunction harness = evidence_.harness();
    const bool times_other_code = std::ranges::any_of(
        working_, [&](const Benchmark* other) { return harness_of(*other) == harness; });
    return times_other_code ? kNoOp : latest_earlier([&](OpId op) {
      return harness.beneath(user_frames(op)).size() > 1;
    });
  }

  // A kernel of a function that ran only before the windows, whose buffers its caller went on to
  // use.
  [[nodiscard]] OpId earlier_result() const {
    const std::span<const trace::Frame> callers = evidence_.harness().frames();
    return latest_earlier([&](OpId op) {
      const auto frames = user_frames(op);
      if (frames.empty() || passes_through(frames.first(1), callers)) return false;
      // Set-up makes the timed kernels' inputs; a rival function is handed them and makes more.
      BufferSet own;
      bool takes_input = working_.empty();
      for (const trace::Address buffer : process_.task_of(op).buffers) {
        const bool timed = std::ranges::any_of(working_, [&](const Benchmark* other) {
          return evidence_.survey.timed_work(*other).kernel_buffers.holds(buffer);
        });
        takes_input = takes_input || timed;
        if (!timed) own.add(buffer);
      }
      return takes_input && is_used_later(op, own, frames.first(1));
    });
  }

  [[nodiscard]] OpId later_kernel() const {
    const auto later =
        std::ranges::lower_bound(untimed_, process_.first_op_from(benchmark_.first().stop.exit()));
    return later != untimed_.end() ? *later : kNoOp;
  }

  [[nodiscard]] OpId any_kernel() const {
    if (!untimed_.empty()) return untimed_.back();
    const auto& launches = evidence_.survey.kernels_by_stack();
    return launches.empty() ? kNoOp : launches.rbegin()->second.front();
  }

  // The same harness function has timed something else first. A calibration would come before that.
  [[nodiscard]] bool follows_sibling() const {
    const std::span<const trace::Frame> own = evidence_.harness().frames();
    return !own.empty() && std::ranges::any_of(working_, [&](const Benchmark* other) {
      const std::span<const trace::Frame> frames = harness_of(*other).frames();
      return other->first().start.entry < benchmark_.first().start.entry &&
             other->kind() == benchmark_.kind() && !frames.empty() &&
             same_function(frames.front(), own.front());
    });
  }

  // One call of a library's harness, which calibrates itself, also made windows with work.
  [[nodiscard]] bool is_library_calibration() const {
    const auto caller = evidence_.roles.from_user(benchmark_.first().start.stack);
    return caller.size() < evidence_.harness().frames().size() &&
           std::ranges::any_of(working_, [&](const Benchmark* other) {
             return std::ranges::equal(caller,
                                       evidence_.roles.from_user(other->first().start.stack));
           });
  }

 private:
  [[nodiscard]] TimingFunction harness_of(const Benchmark& other) const {
    return {evidence_.symbols, other.first().start.stack, other.first().stop.stack};
  }
  [[nodiscard]] std::span<const trace::Frame> user_frames(OpId op) const {
    return evidence_.roles.from_user(process_.ops[op].origin.stack, process_.task_of(op).kernel);
  }

  [[nodiscard]] OpId latest_earlier(auto&& test) const {
    std::set<trace::StackId> tried;
    const auto found = std::find_if(untimed_.rbegin(), untimed_.rend(), [&](OpId op) {
      const Origin& origin = process_.ops[op].origin;
      return origin.entry < benchmark_.last().start.entry && tried.insert(origin.stack).second &&
             test(op);
    });
    return found != untimed_.rend() ? *found : kNoOp;
  }

  [[nodiscard]] bool is_used_later(OpId producer, const BufferSet& buffers,
                                   std::span<const trace::Frame> function) const {
    for (OpId op = producer + 1; op < process_.ops.next_id(); ++op) {
      if (buffers.touched_by(process_, op) &&
          !passes_through(function, evidence_.symbols.frames(process_.ops[op].origin.stack))) {
        return true;
      }
    }
    return false;
  }

  // Not a total round these windows, a harness's estimate that holds only its flush, or the one
  // window in which a cache was filled.
  [[nodiscard]] bool is_working_benchmark(const Benchmark& other) const {
    const bool same_marks = evidence_.symbols.place(other.first().start.stack) ==
                            evidence_.symbols.place(benchmark_.first().start.stack);
    if (other.window_at(benchmark_.first().start.entry) != nullptr ||
        (same_marks && 2 * other.windows.size() < benchmark_.windows.size())) {
      return false;
    }
    return !std::ranges::all_of(other.last().work, [&](OpId op) { return is_flush(op); });
  }

  // The same work, on one buffer and untimed, comes just before the last window.
  [[nodiscard]] bool is_flush(OpId op) const {
    const std::span<const Window> windows = benchmark_.windows;
    const OpId flush = process_.work_before(windows.back().start.entry);
    return flush != kNoOp && process_.ops[op].task == process_.ops[flush].task &&
           !takes_two_buffers(process_, flush) && !evidence_.survey.is_timed(flush) &&
           (windows.size() == 1 ||
            process_.ops[flush].origin.entry > windows[windows.size() - 2].stop.entry);
  }

  // It is timed elsewhere, or is part of the harness: it also runs between another's windows.
  [[nodiscard]] bool has_another_use(OpId op) const {
    const Survey& survey = evidence_.survey;
    // Without source lines, an inlined warm-up is known only by its kernel.
    const bool has_line = !user_frames(op).empty() && user_frames(op).front().line != 0;
    return std::ranges::any_of(working_, [&](const Benchmark* other) {
      const TimedWork& work = survey.timed_work(*other);
      if (has_line ? work.lines.contains(survey.line_of(op)) : survey.includes(work, op))
        return true;
      return other->windows.size() > 1 &&
             std::ranges::any_of(
                 work_between(process_, other->windows[0].stop, other->windows[1].start),
                 [&](OpId between) { return survey.line_of(between) == survey.line_of(op); });
    });
  }

  const Evidence& evidence_;
  const Process& process_;
  const Benchmark& benchmark_;
  std::vector<const Benchmark*> working_;
  std::vector<OpId> untimed_;  // kernels on the program's data that no benchmark times
};

// Events and profilers time nothing but the GPU. A clock means to only if the program synchronizes.
bool means_to_time_gpu(const Evidence& evidence) {
  const Benchmark& benchmark = evidence.benchmark;
  std::vector<double> cpu_times;
  cpu_times.reserve(benchmark.windows.size());
  for (const Window& window : benchmark.windows) {
    cpu_times.push_back(
        static_cast<double>(window.stop.thread_cpu_ns - window.start.thread_cpu_ns) / 1000);
  }
  if (benchmark.first().start.thread == benchmark.first().stop.thread &&
      median(cpu_times) > kLeastHostWorkUs)
    return false;
  if (benchmark.kind() != WindowKind::clock) return true;
  const auto& waits = evidence.process.host_waits;
  const auto wait =
      std::ranges::lower_bound(waits, benchmark.last().start.entry, {}, &HostWait::exit);
  return wait != waits.end() && wait->exit < benchmark.last().stop.entry;
}

void report(const Evidence& evidence, Rule rule, OpId kernel, Judgement& judgement) {
  const std::string windows = counted(evidence.benchmark.windows.size(), "window");
  Finding finding{.rule = rule,
                  .severity = Severity::error,
                  .count = evidence.benchmark.windows.size(),
                  .sites = {evidence.wording.work_site(kernel), evidence.timer_site()}};
  if (rule == Rule::deferred_work) {
    finding.message =
        fmt::format("no work is submitted in {}, only when the result is used", windows);
    finding.explanation = "The timed call returns a promise, and the work runs outside the timer.";
    finding.fix = "submit the work in the timed call, or use its result before the timer stops";
  } else if (rule == Rule::cached_result) {
    finding.message =
        fmt::format("no work is submitted in {}, though an earlier call computed", windows);
    finding.explanation = "The timed calls hand back a result that is left over from that call.";
    finding.fix = "compute the result in every call, and keep none from one call for the next";
  } else {
    finding.message = fmt::format(
        "no work is submitted in {}, while the program's kernels run elsewhere", windows);
    finding.explanation = "The figure is the timer's own overhead.";
    finding.fix = "submit the work between the two marks";
  }
  judgement.findings.push_back(std::move(finding));
}

}  // namespace

void check_idle_windows(const Evidence& evidence, Judgement& judgement) {
  if (judgement.has_error() || evidence.benchmark.has_work() ||
      evidence.benchmark.first().start.entry == evidence.benchmark.first().stop.entry ||
      !(evidence.is_the_claim || means_to_time_gpu(evidence))) {
    return;
  }
  const IdleBenchmark idle(evidence);
  if (idle.is_library_calibration() && !evidence.is_the_claim) return;
  const bool alone = idle.stands_alone();
  const std::array explanations{
      std::pair(Rule::deferred_work, idle.deferred_kernel()),
      std::pair(Rule::cached_result, idle.warm_up_kernel()),
      std::pair(Rule::cached_result,
                alone || idle.follows_sibling() ? idle.earlier_result() : kNoOp),
      std::pair(Rule::deferred_work, alone ? idle.later_kernel() : kNoOp),
      std::pair(Rule::empty_window, alone ? idle.any_kernel() : kNoOp)};
  for (const auto& [rule, kernel] : explanations) {
    if (kernel != kNoOp) return report(evidence, rule, kernel, judgement);
  }
}

}  // namespace gaia::analysis
