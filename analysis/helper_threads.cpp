#include "analysis/helper_threads.h"

#include <map>

#include "analysis/buffers.h"

namespace gaia::analysis {
namespace {

// Fewer windows could agree with a free-running thread by chance.
constexpr std::size_t kWindowsToShowStep = 3;

struct Other {
  std::vector<OpId> ops;
  BufferSet uploaded;                   // what it uploads, and what its kernels make of that
  bool only_feeds = true;               // all its work is on `uploaded`
  std::vector<std::size_t> per_window;  // its work from one start mark to the next
};

bool keeps_step(const Other& other) {
  const std::vector<std::size_t>& counts = other.per_window;
  // The last period has no end.
  return counts.size() > kWindowsToShowStep && counts.front() > 0 &&
         std::equal(counts.begin() + 1, counts.end() - 1, counts.begin()) &&
         counts.back() <= counts.front();
}

}  // namespace

std::set<ThreadId> find_helper_threads(const Process& process,
                                       std::span<const Window* const> windows) {
  const ThreadId timing = windows.front()->start.thread;
  const auto period_of = [&](Sequence sequence) {
    return std::ranges::upper_bound(windows, sequence, {},
                                    [](const Window* window) { return window->start.entry; }) -
           windows.begin() - 1;
  };

  std::map<ThreadId, Other> others;
  BufferSet timing_buffers;
  bool times_own_work = false;
  for (OpId op = process.first_op_from(windows.front()->start.entry); op < process.ops.size();
       ++op) {
    if (!process.does_work(op)) continue;
    const Origin& origin = process.ops[op].origin;
    const auto period = static_cast<std::size_t>(period_of(origin.entry));
    if (origin.thread == timing) {
      timing_buffers.add(process, op);
      times_own_work = times_own_work || windows[period]->contains(origin.entry);
      continue;
    }
    Other& other = others[origin.thread];
    other.per_window.resize(windows.size());
    ++other.per_window[period];
    if (process.task_of(op).is_upload() || other.uploaded.touched_by(process, op)) {
      other.uploaded.add(process, op);
    } else {
      other.only_feeds = false;
    }
    other.ops.push_back(op);
  }

  std::set<ThreadId> helpers;
  for (const auto& [thread, other] : others) {
    const std::optional<Origin>& spawned = process.threads[thread].spawned;
    const auto period = spawned ? period_of(spawned->entry) : -1;
    const bool spawned_inside = period >= 0 && windows[period]->contains(spawned->entry);
    const bool shares = std::ranges::any_of(
        other.ops, [&](OpId op) { return timing_buffers.touched_by(process, op); });
    const bool is_loader = other.only_feeds && times_own_work;
    if (!is_loader && (spawned_inside || shares || !times_own_work || keeps_step(other))) {
      helpers.insert(thread);
    }
  }
  return helpers;
}

}  // namespace gaia::analysis
