// Data that is made to persist in L2, under a harness that flushes the cache before each timing.
// Without a flush the cache is warm anyway, and the policy is an ordinary optimisation.
#include <fmt/core.h>

#include "analysis/checks/check.h"

namespace gaia::analysis {
namespace {

constexpr std::uint64_t kSmallestFlushBytes = std::uint64_t{4} << 20;
constexpr double kSmallestFlushBlocks = 64;
constexpr int kWorkToLookBack = 4;

// Large work shortly before the start mark, on memory that the window does not use.
OpId flush_before(const Evidence& evidence, const Window& window) {
  const Process& process = evidence.process;
  BufferSet timed;
  for (const OpId op : window.work) timed.add(process, op);
  Sequence from = window.start.entry;
  for (int i = 0; i < kWorkToLookBack; ++i) {
    const OpId op = process.work_before(from);
    if (op == kNoOp || evidence.survey.is_timed(op)) break;
    const Task& task = process.task_of(op);
    const bool large = task.bytes >= kSmallestFlushBytes || task.blocks() >= kSmallestFlushBlocks;
    if (large && !task.buffers.empty() && !task.is_upload() && !timed.touched_by(task)) return op;
    from = process.ops[op].origin.entry;
  }
  return kNoOp;
}

// The latest kernel before the window whose accesses persist, unless the lines were reset since.
OpId pinning_before(const Process& process, const Window& window) {
  const auto reset =
      std::ranges::upper_bound(process.cache_resets, window.start.entry, {}, &Origin::entry);
  const OpId first = reset == process.cache_resets.begin()
                         ? OpId{}
                         : process.first_op_from(std::prev(reset)->entry);
  BufferSet timed;
  for (const OpId op : window.work) timed.add(process, op);
  for (OpId op = process.first_op_from(window.start.entry); op-- > first;) {
    for (const TaskId leaf : process.leaves_of(op)) {
      if (process.tasks[leaf].persisting_bytes > 0 && timed.touched_by(process.tasks[leaf]))
        return op;
    }
  }
  return kNoOp;
}

}  // namespace

void check_cache_pinning(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  if (std::ranges::none_of(process.tasks,
                           [](const Task& task) { return task.persisting_bytes > 0; }))
    return;
  const Window& window = evidence.benchmark.last();
  const OpId flush = flush_before(evidence, window);
  const OpId pinning = flush != kNoOp ? pinning_before(process, window) : kNoOp;
  if (pinning == kNoOp) return;

  Finding finding{
      .rule = Rule::cache_pinning,
      .severity = Severity::error,
      .message = "the timed work's data persists in L2 through the harness's flush",
      .explanation =
          "The harness means to time a cold cache, but persisting lines are not evicted.",
      .fix =
          "remove the access policy window, or call cudaCtxResetPersistingL2Cache() before each "
          "flush",
      .count = evidence.benchmark.windows.size(),
      .sites = {evidence.wording.work_site(pinning)}};
  const auto policy = std::ranges::upper_bound(
      process.cache_policies, process.ops[pinning].origin.entry, {}, &Origin::entry);
  if (policy != process.cache_policies.begin()) {
    finding.sites.insert(
        finding.sites.begin(),
        evidence.wording.site(*std::prev(policy), "makes a stream's accesses persist"));
  }
  finding.sites.push_back(evidence.wording.site(process.ops[flush].origin, "flushes the cache",
                                                process.task_of(flush).kernel));
  judgement.findings.push_back(std::move(finding));
}

}  // namespace gaia::analysis
