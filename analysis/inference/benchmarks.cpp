#include "analysis/inference/benchmarks.h"

#include <map>
#include <set>

#include "analysis/inference/clock_windows.h"
#include "analysis/inference/find_windows.h"
#include "analysis/inference/foreign_work.h"
#include "analysis/inference/printed_windows.h"
#include "analysis/model/append.h"
#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

// Beyond this, a loop whose windows all differ has varying inputs and is no sweep of sizes.
constexpr std::size_t kLongestSweep = 32;

using Marks = std::tuple<WindowKind, PlaceId, PlaceId, bool>;
using Workload = std::set<std::tuple<PlaceId, trace::TextId, trace::Dimensions, std::uint64_t>>;

using Indices = std::vector<std::uint32_t>;  // of windows

struct Group {
  Workload workload;
  Indices windows;
};

// Other threads' work may land in a neighbouring window, so it does not count.
Workload workload_of(const Process& process, const Symbols& symbols, const Window& window) {
  Workload workload;
  for (const OpId op : window.work) {
    const Origin& origin = process.ops[op].origin;
    if (origin.thread != window.start.thread) continue;
    for (const TaskId leaf : process.leaves_of(op)) {
      const Task& task = process.tasks[leaf];
      workload.insert({symbols.place(origin.stack), task.kernel, task.grid, task.bytes});
    }
  }
  return workload;
}

// Settles most windows of a loop without building their workload.
bool repeats(const Process& process, const Window& earlier, const Window& window) {
  return earlier.start.thread == window.start.thread &&
         std::ranges::equal(earlier.work, window.work, [&](OpId left, OpId right) {
           const Op& one = process.ops[left];
           const Op& other = process.ops[right];
           return one.task == other.task && one.origin.stack == other.origin.stack &&
                  one.origin.thread == other.origin.thread;
         });
}

void absorb(Group& into, Group& from) { append(into.windows, std::exchange(from.windows, {})); }

std::vector<Group> split_by_workload(const Process& process, const Symbols& symbols,
                                     std::span<const Window> all, const Indices& windows) {
  std::vector<Group> groups;
  std::map<Workload, std::size_t> indices;
  std::size_t latest = 0;
  for (const std::uint32_t window : windows) {
    if (groups.empty() || !repeats(process, all[groups[latest].windows.back()], all[window])) {
      const auto [slot, is_new] =
          indices.try_emplace(workload_of(process, symbols, all[window]), groups.size());
      if (is_new) groups.push_back({slot->first, {}});
      latest = slot->second;
    }
    groups[latest].windows.push_back(window);
  }
  // A first call that also sets something up is not a benchmark of its own.
  for (std::size_t i = 0; i + 1 < groups.size(); ++i) {
    const Workload& next = groups[i + 1].workload;
    if (groups[i].windows.size() == 1 && !next.empty() &&
        std::ranges::includes(groups[i].workload, next)) {
      absorb(groups[i + 1], groups[i]);
    }
  }
  const auto is_single = [](const Group& group) {
    return group.windows.size() == 1 && !group.workload.empty();
  };
  if (static_cast<std::size_t>(std::ranges::count_if(groups, is_single)) > kLongestSweep) {
    Group& first = *std::ranges::find_if(groups, is_single);
    for (Group& group : groups) {
      if (&group != &first && is_single(group)) absorb(first, group);
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.windows.empty(); });
  return groups;
}

void mark_totals(const Symbols& symbols, std::vector<Window>& windows) {
  const CodeRoles roles(symbols);
  std::map<PlaceId, std::size_t> starts;
  for (const Window& window : windows) ++starts[symbols.place(window.start.stack)];
  for (auto outer = windows.begin(); outer != windows.end(); ++outer) {
    for (auto inner = std::next(outer);
         inner != windows.end() && inner->start.entry < outer->stop.entry; ++inner) {
      // A timed function may time its own parts, but then the window round it recurs as theirs do.
      if (inner->stop.exit() < outer->stop.entry && inner->work.size() < outer->work.size() &&
          (inner->kind == WindowKind::event || !inner->work.empty()) &&
          outer->kind != WindowKind::nvtx && inner->excuse != Excuse::no_timing &&
          (outer->kind != WindowKind::event || starts[symbols.place(outer->start.stack)] == 1) &&
          !roles.is_librarys_own(inner->start.stack)) {
        outer->encloses_others = true;
        break;
      }
    }
  }
}

std::vector<Window> find_windows(const Process& process, const Symbols& symbols,
                                 const std::vector<std::string>& nvtx_globs,
                                 std::vector<PrintedTime> figures, Decisions& decisions) {
  std::vector<Window> windows;
  if (nvtx_globs.empty()) {
    windows = find_event_windows(process);
    append(windows, find_profile_windows(process));
    const TimerReads reads(process, symbols);
    append(windows, find_clock_windows(reads, symbols, windows));
    std::ranges::transform(process.figures, std::back_inserter(figures), printed_time);
    follow_figures(reads, symbols, figures, windows);
    explain_unpaired_reads(reads, windows, decisions);
  } else {
    windows = find_nvtx_windows(process, symbols, nvtx_globs);
  }
  keep_sorted(windows,
              [](const Window& window) { return std::pair(window.start.entry, window.start_op); });
  mark_totals(symbols, windows);
  excuse_foreign_work(process, symbols, windows, decisions);
  return windows;
}

// Moves each window to its place, without a second list.
void rearrange(std::span<Window> windows, Indices places) {
  for (std::uint32_t i = 0; i < places.size(); ++i) {
    while (places[i] != i) {
      std::swap(windows[i], windows[places[i]]);
      std::swap(places[i], places[places[i]]);
    }
  }
}

}  // namespace

std::vector<Benchmark> find_benchmarks(const Process& process, const Symbols& symbols,
                                       const std::vector<std::string>& nvtx_globs) {
  Decisions unused;
  return find_benchmarks(process, symbols, nvtx_globs, {}, unused);
}

std::vector<Benchmark> find_benchmarks(const Process& process, const Symbols& symbols,
                                       const std::vector<std::string>& nvtx_globs,
                                       const std::vector<PrintedTime>& claims,
                                       Decisions& decisions) {
  const auto list = std::make_shared<std::vector<Window>>(
      find_windows(process, symbols, nvtx_globs, claims, decisions));
  const std::span<Window> windows = *list;
  std::map<Marks, Indices> by_marks;
  for (std::uint32_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    by_marks[{window.kind, symbols.place(window.start.stack), symbols.place(window.stop.stack),
              window.excuse == Excuse::no_timing}]
        .push_back(i);
  }
  const CodeRoles roles(symbols);
  std::vector<Benchmark> benchmarks;
  Indices places(windows.size());
  std::uint32_t placed = 0;
  for (const auto& entry : by_marks) {
    const Window& first = windows[entry.second.front()];
    const bool by_library = first.kind != WindowKind::nvtx &&
                            roles.is_librarys_own(first.start.stack) &&
                            roles.is_librarys_own(first.stop.stack);
    for (Group& group : split_by_workload(process, symbols, windows, entry.second)) {
      keep_sorted(group.windows);
      benchmarks.push_back(
          {&process, list, windows.subspan(placed, group.windows.size()), by_library});
      for (const std::uint32_t window : group.windows) places[window] = placed++;
    }
  }
  rearrange(windows, std::move(places));
  std::ranges::stable_sort(benchmarks, {}, [](const Benchmark& benchmark) {
    return std::pair(benchmark.first().start.entry, benchmark.first().stop.entry);
  });
  return benchmarks;
}

}  // namespace gaia::analysis
