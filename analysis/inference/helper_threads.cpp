#include "analysis/inference/helper_threads.h"

#include <map>

#include "analysis/model/buffers.h"

namespace gaia::analysis {
namespace {

// Fewer windows could agree with free-running work by chance.
constexpr std::size_t kWindowsToShowStep = 3;

struct Other {
  std::vector<OpId> ops;
  std::vector<std::size_t> kernels;  // from each start mark to the next
  BufferSet uploaded;                // what it uploads, and what its kernels make of that
  bool only_feeds = true;            // all its work is on `uploaded`
  bool handles_data = false;         // a heartbeat does not
};

// Parameters have no direction. A reader shows itself by waiting for the stop mark or by fetching
// what it has seen, and by making nothing that the timing thread goes on to use.
bool only_reads(const Process& process, std::span<const Window* const> windows, ThreadId thread,
                std::span<const OpId> ops, const BufferSet& timed) {
  constexpr std::uint64_t kLargestChecksumBytes = 4096;
  const Window& first = *windows.front();
  if (first.work.empty()) return false;
  const OpId last_timed = first.work.back();
  if (process.ops[last_timed].origin.thread == thread || !handles_data(process, last_timed) ||
      !process.order.before(last_timed, ops.front())) {
    return false;
  }
  const OpId awaited = process.threads[thread].awaited_mark;
  const bool waits_for_stop =
      awaited != kNoOp && std::ranges::find(windows, awaited, &Window::stop_op) != windows.end();
  BufferSet own;
  bool fetches = false;
  for (const OpId op : ops) {
    const Task& task = process.task_of(op);
    fetches = fetches || task.is_download();
    if (task.kind != TaskKind::kernel || !timed.touched_by(task)) continue;
    // With no buffer of its own, it works in place.
    if (std::ranges::all_of(task.buffers, [&](auto buffer) { return timed.holds(buffer); }))
      return false;
    for (const trace::Address buffer : task.buffers) {
      if (!timed.holds(buffer)) own.add(buffer);
    }
  }
  for (OpId op = ops.front(); op < process.ops.next_id() && !own.empty(); ++op) {
    if (process.ops[op].origin.thread != first.start.thread || !own.touched_by(process, op))
      continue;
    const Task& task = process.task_of(op);
    if (task.kind == TaskKind::fill) continue;
    if (!task.is_download() || (task.bytes > kLargestChecksumBytes && !waits_for_stop))
      return false;
  }
  return (fetches || waits_for_stop) &&
         std::ranges::any_of(ops, [&](OpId op) { return timed.touched_by(process, op); });
}

}  // namespace

bool keeps_step(std::span<const std::size_t> counts) {
  if (counts.size() < kWindowsToShowStep) return false;
  if (counts.front() > 0 && std::equal(counts.begin() + 1, counts.end(), counts.begin()))
    return true;
  // One a window, which may come late but never early.
  std::size_t total = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    total += counts[i];
    if (total > i + 1) return false;
  }
  return total == counts.size();
}

OtherThreads classify_threads(const Process& process, std::span<const Window* const> windows) {
  const ThreadId timing = windows.front()->start.thread;
  const auto period_of = [&](Sequence sequence) {
    return std::ranges::upper_bound(windows, sequence, {},
                                    [](const Window* window) { return window->start.entry; }) -
           windows.begin() - 1;
  };

  std::map<ThreadId, Other> others;
  BufferSet timed;
  BufferSet used_between;
  for (OpId op = process.first_op_from(windows.front()->start.entry); op < process.ops.next_id();
       ++op) {
    if (!process.uses_device(op)) continue;
    const Origin& origin = process.ops[op].origin;
    const auto period = static_cast<std::size_t>(period_of(origin.entry));
    if (origin.thread == timing) {
      (windows[period]->contains(origin.entry) ? timed : used_between).add(process, op);
      continue;
    }
    Other& other = others[origin.thread];
    other.ops.push_back(op);
    other.kernels.resize(windows.size());
    other.kernels[period] += process.runs_kernel(op) ? 1 : 0;
    other.handles_data = other.handles_data || handles_data(process, op);
    if (process.task_of(op).is_upload() || other.uploaded.touched_by(process, op)) {
      other.uploaded.add(process, op);
    } else if (process.runs_kernel(op)) {
      other.only_feeds = false;
    }
  }

  OtherThreads threads;
  for (const auto& entry : others) {
    const Other& other = entry.second;
    const auto shares = [&](const BufferSet& buffers) {
      return std::ranges::any_of(other.ops,
                                 [&](OpId op) { return buffers.touched_by(process, op); });
    };
    const std::optional<Origin>& spawned = process.threads[entry.first].spawned;
    const auto period = spawned ? period_of(spawned->entry) : -1;
    const bool spawned_inside = period >= 0 && windows[period]->contains(spawned->entry);
    const bool is_loader = other.only_feeds && !other.uploaded.empty() && !timed.empty() &&
                           (shares(timed) || !shares(used_between));
    const bool tied = (other.handles_data || timed.empty()) &&
                      (shares(used_between) || keeps_step(other.kernels));
    if (is_loader || !(spawned_inside || shares(timed) || tied)) continue;
    const bool is_reader =
        !spawned_inside && only_reads(process, windows, entry.first, other.ops, timed);
    (is_reader ? threads.readers : threads.helpers).insert(entry.first);
  }
  return threads;
}

}  // namespace gaia::analysis
