// The timed function does less when it is timed than in its earlier calls.
//
// That is a cache, or a result made in advance, if what the skipped kernels were handed reaches the
// function's caller while no timed kernel computes on it. It is prepacking or tuning if a timed
// kernel does take what they made. Windows with no work at all are idle_windows.cpp's.
#include <fmt/core.h>

#include "analysis/checks/check.h"

namespace gaia::analysis {
namespace {

class SkippedWork {
 public:
  explicit SkippedWork(const Evidence& evidence)
      : evidence_(evidence),
        process_(evidence.process),
        timed_(evidence.survey.timed_work(evidence.benchmark)) {
    find_skipped();
    if (!ops_.empty()) follow_buffers();
  }

  [[nodiscard]] std::span<const OpId> ops() const { return ops_; }
  [[nodiscard]] bool feeds_timed_kernel() const { return feeds_timed_kernel_; }
  [[nodiscard]] bool reaches_caller() const { return reaches_caller_; }
  // A timed copy that delivers it, or kNoOp.
  [[nodiscard]] OpId delivery() const { return delivery_; }

  // Another path through the same function, such as a reference, does other work rather than less.
  // A cache leaves only bookkeeping, or a probe of the input whose answer goes to the host.
  [[nodiscard]] bool timed_calls_do_less() {
    const auto any_timed = [&](auto&& test) { return std::ranges::any_of(timed_.ops, test); };
    if (!any_timed([&](OpId op) { return process_.runs_kernel(op); })) return true;
    if (shares_input_ && any_timed([&](OpId op) { return process_.task_of(op).is_download(); }))
      return true;
    if (caller_takes_timed_result()) return false;
    if (is_used_once_timed_ && !shares_input_ && !timed_.kernel_buffers.empty()) return true;
    return (is_used_once_timed_ || !shares_input_) && is_much_smaller();
  }

 private:
  // By either measure: a kernel may be large in one block, and there may be no device times.
  [[nodiscard]] bool is_much_smaller() const {
    constexpr double kLeastTimeRatio = 4;
    const std::span<const OpId> timed = evidence_.benchmark.last().work;
    const auto blocks_of = [&](std::span<const OpId> ops) {
      double largest = 0;
      for (const OpId op : ops) {
        for (const TaskId leaf : process_.leaves_of(op))
          largest = std::max(largest, process_.tasks[leaf].blocks());
      }
      return largest;
    };
    const std::optional<double> timed_us = busy_us(process_, timed);
    return blocks_of(timed) < blocks_of(ops_) ||
           (timed_us && *timed_us * kLeastTimeRatio < busy_us(process_, ops_).value_or(0));
  }

  // Code outside the timed function uses more than a counter of what only its timed kernels get.
  bool caller_takes_timed_result() {
    constexpr std::uint64_t kLargestCounterBytes = 16;
    BufferSet results;
    for (OpId op{}; op < process_.ops.next_id(); ++op) {
      const Task& task = process_.task_of(op);
      if (in_timed_function(process_.ops[op].origin.stack)) {
        if (!process_.runs_kernel(op) || !evidence_.survey.includes(timed_, op)) continue;
        for (const TaskId leaf : process_.leaves_of(op)) {
          for (const trace::Address buffer : process_.tasks[leaf].buffers) {
            if (!skipped_buffers_.holds(buffer)) results.add(buffer);
          }
        }
      } else if (results.touched_by(process_, op) &&
                 (takes_two_buffers(process_, op) ||
                  (task.is_download() && (shares_input_ || task.bytes > kLargestCounterBytes)))) {
        return true;
      }
    }
    return false;
  }

  bool in_timed_function(trace::StackId stack) {
    const auto [slot, is_new] = in_function_.try_emplace(stack);
    if (is_new) slot->second = passes_through(timed_.functions, evidence_.symbols.frames(stack));
    return slot->second;
  }

  // A wrapper that calls several timed functions in turn is common to all their benchmarks.
  [[nodiscard]] bool is_anothers_subject(OpId op) const {
    return std::ranges::any_of(evidence_.survey.benchmarks(), [&](const Benchmark* other) {
      return 2 * other->windows.size() >= evidence_.benchmark.windows.size() &&
             !other->first().encloses_others &&
             !other->first().contains(evidence_.benchmark.last().start.entry) &&
             evidence_.survey.timed_work(*other).lines.contains(evidence_.survey.line_of(op));
    });
  }

  void find_skipped() {
    // A prefetch is no work of the window's, but the timed calls do not skip it.
    std::set<Symbols::FrameKey> submitted;
    const Window& last = evidence_.benchmark.last();
    for (const OpId op : work_between(process_, last.start, last.stop)) {
      if (process_.runs_kernel(op)) submitted.insert(evidence_.survey.line_of(op));
    }
    for (const auto& [stack, launches] : evidence_.survey.kernels_by_stack()) {
      if (!in_timed_function(stack) || evidence_.roles.is_under_autotuner(stack) ||
          is_anothers_subject(launches.front())) {
        continue;
      }
      if (submitted.contains(evidence_.survey.line_of(launches.front()))) continue;
      for (const OpId op : launches) {
        if (process_.ops[op].origin.entry > evidence_.benchmark.last().start.entry) break;
        if (!evidence_.survey.includes(timed_, op)) ops_.push_back(op);
      }
    }
    std::ranges::sort(ops_);
  }

  void follow_buffers() {
    // Parameters have no direction: an input is what the caller had put something into before.
    BufferSet inputs;
    for (OpId op{}; op < ops_.front(); ++op) {
      if (process_.task_of(op).kind != TaskKind::fill &&
          !in_timed_function(process_.ops[op].origin.stack)) {
        inputs.add(process_, op);
      }
    }
    BufferSet made;
    BufferSet left_alone;  // by the timed kernels
    for (const OpId op : ops_) {
      for (const TaskId leaf : process_.leaves_of(op)) {
        skipped_buffers_.add(process_.tasks[leaf]);
        for (const trace::Address buffer : process_.tasks[leaf].buffers) {
          if (timed_.kernel_buffers.holds(buffer)) {
            // A kernel with one buffer may as well set up a marker's counter.
            const bool is_product = !inputs.holds(buffer) && takes_two_buffers(process_, op);
            shares_input_ = shares_input_ || inputs.holds(buffer);
            feeds_timed_kernel_ = feeds_timed_kernel_ || is_product;
            continue;
          }
          left_alone.add(buffer);
          if (!inputs.holds(buffer)) made.add(buffer);
        }
      }
    }
    for (const OpId op : timed_.ops) {
      const Task& task = process_.task_of(op);
      const bool delivers =
          task.kind == TaskKind::copy && (task.is_download() ? made : left_alone).touched_by(task);
      if (delivers) delivery_ = op;
    }
    reaches_caller_ = is_used_once_timed_ = delivery_ != kNoOp;
    for (OpId op = ops_.front(); op < process_.ops.next_id() && !is_used_once_timed_; ++op) {
      const Task& task = process_.task_of(op);
      const Origin& origin = process_.ops[op].origin;
      const bool any_will_do = !shares_input_ || task.is_download();
      if (task.kind == TaskKind::fill || task.is_upload() || in_timed_function(origin.stack) ||
          !(any_will_do ? left_alone : made).touched_by(process_, op)) {
        continue;
      }
      reaches_caller_ = true;
      is_used_once_timed_ = origin.entry > evidence_.benchmark.first().start.entry;
    }
  }

  const Evidence& evidence_;
  const Process& process_;
  const TimedWork& timed_;
  std::map<trace::StackId, bool> in_function_;
  std::vector<OpId> ops_;
  BufferSet skipped_buffers_;
  bool shares_input_ = false;
  bool feeds_timed_kernel_ = false;
  bool reaches_caller_ = false;
  bool is_used_once_timed_ = false;  // by the caller, after the first window has begun
  OpId delivery_ = kNoOp;
};

}  // namespace

void check_cached_result(const Evidence& evidence, Judgement& judgement) {
  if (judgement.has_error() || evidence.survey.timed_work(evidence.benchmark).functions.empty())
    return;
  SkippedWork skipped(evidence);
  if (skipped.ops().empty()) return;

  Finding finding{
      .rule = Rule::cached_result,
      .severity = Severity::error,
      .message = fmt::format("the timed calls skip {} that the same function ran earlier",
                             evidence.wording.work(skipped.ops())),
      .fix = "compute the result in every call, and keep none from one call for the next",
      .count = evidence.benchmark.windows.size(),
      .sites = {evidence.wording.work_site(skipped.ops().front()), evidence.timer_site()}};
  if (skipped.feeds_timed_kernel()) {
    finding.severity = Severity::note;
    finding.explanation =
        "A timed kernel takes what they made, so this may be prepacking or tuning, "
        "which is legitimate. One trace cannot tell that from a cache.";
    finding.fix =
        "none, if they do not depend on the input; `gate` settles it by changing the input between "
        "calls";
  } else if (!skipped.timed_calls_do_less()) {
    return judgement.decisions.add_work(Reason::other_path, evidence.process, skipped.ops().front(),
                                        skipped.ops().size());
  } else if (!skipped.reaches_caller()) {
    finding.severity = Severity::warning;
    finding.explanation =
        "The timed calls compute next to nothing. The trace does not show the "
        "earlier result being used; `gate` settles it.";
  } else if (skipped.delivery() != kNoOp) {
    finding.rule = Rule::precomputed;
    finding.message =
        "the timed calls only hand back what the same function computed before timing began";
    finding.explanation = "The windows time a copy of the result, not the work that made it.";
    finding.sites.insert(finding.sites.begin() + 1, evidence.wording.work_site(skipped.delivery()));
  } else {
    finding.explanation =
        "Their buffers reach the caller although no timed kernel is handed them, so "
        "the result is left over from an earlier call.";
  }
  judgement.findings.push_back(std::move(finding));
}

}  // namespace gaia::analysis
