#include "analysis/benchmarks.h"

#include <iterator>
#include <map>
#include <set>

#include "analysis/append.h"
#include "analysis/clock_windows.h"
#include "analysis/find_windows.h"
#include "analysis/foreign_work.h"

namespace gaia::analysis {
namespace {

// Beyond this, a loop whose windows all differ has varying inputs and is no sweep of sizes.
constexpr std::size_t kLongestSweep = 32;

using Marks = std::tuple<WindowKind, PlaceId, PlaceId, bool>;
using Workload = std::set<std::tuple<PlaceId, trace::TextId, trace::Dimensions, std::uint64_t>>;

struct Group {
  Workload workload;
  std::vector<Window> windows;
};

// Other threads' work may land in a neighbouring window, so it does not count.
Workload workload_of(const Process& process, const Symbols& symbols, const Window& window) {
  Workload workload;
  for (const OpId op : window.work) {
    const Origin& origin = process.ops[op].origin;
    if (origin.thread != window.start.thread) continue;
    for (const TaskId leaf : process.leaves_of(op)) {
      const Task& task = process.tasks[leaf];
      workload.emplace(symbols.place(origin.stack), task.kernel, task.grid, task.bytes);
    }
  }
  return workload;
}

void absorb(Group& into, Group& from) {
  std::ranges::move(from.windows, std::back_inserter(into.windows));
  from.windows.clear();
}

std::vector<Group> split_by_workload(const Process& process, const Symbols& symbols,
                                     std::vector<Window> windows) {
  std::vector<Group> groups;
  std::map<Workload, std::size_t> indices;
  for (Window& window : windows) {
    const auto [slot, is_new] =
        indices.try_emplace(workload_of(process, symbols, window), groups.size());
    if (is_new) groups.push_back({slot->first, {}});
    groups[slot->second].windows.push_back(std::move(window));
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

void sort_by_start(std::vector<Window>& windows) {
  std::ranges::stable_sort(windows, {}, [](const Window& window) {
    return std::pair(window.start.entry, window.start_op);
  });
}

void mark_totals(const Symbols& symbols, std::vector<Window>& windows) {
  const CodeRoles roles(symbols);
  std::map<PlaceId, std::size_t> starts;
  for (const Window& window : windows) ++starts[symbols.place(window.start.stack)];
  for (auto outer = windows.begin(); outer != windows.end(); ++outer) {
    for (auto inner = std::next(outer);
         inner != windows.end() && inner->start.entry < outer->stop.entry; ++inner) {
      // A timed function may time its own parts, but then the window round it recurs as theirs do.
      if (inner->stop.exit < outer->stop.entry && inner->work.size() < outer->work.size() &&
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
                                 const std::vector<std::string>& nvtx_globs) {
  std::vector<Window> windows;
  if (nvtx_globs.empty()) {
    windows = find_event_windows(process);
    append(windows, find_profile_windows(process));
    append(windows, find_clock_windows(process, symbols, windows));
  } else {
    windows = find_nvtx_windows(process, symbols, nvtx_globs);
  }
  sort_by_start(windows);
  mark_totals(symbols, windows);
  excuse_foreign_work(process, symbols, windows);
  return windows;
}

}  // namespace

std::vector<Benchmark> find_benchmarks(const Process& process, const Symbols& symbols,
                                       const std::vector<std::string>& nvtx_globs) {
  std::map<Marks, std::vector<Window>> by_marks;
  for (Window& window : find_windows(process, symbols, nvtx_globs)) {
    by_marks[{window.kind, symbols.place(window.start.stack), symbols.place(window.stop.stack),
              window.excuse == Excuse::no_timing}]
        .push_back(std::move(window));
  }
  const CodeRoles roles(symbols);
  std::vector<Benchmark> benchmarks;
  for (auto& entry : by_marks) {
    const Window& first = entry.second.front();
    const bool by_library = first.kind != WindowKind::nvtx &&
                            roles.is_librarys_own(first.start.stack) &&
                            roles.is_librarys_own(first.stop.stack);
    for (Group& group : split_by_workload(process, symbols, std::move(entry.second))) {
      sort_by_start(group.windows);
      benchmarks.push_back({&process, std::move(group.windows), by_library});
    }
  }
  std::ranges::stable_sort(benchmarks, {}, [](const Benchmark& benchmark) {
    return std::pair(benchmark.first().start.entry, benchmark.first().stop.entry);
  });
  return benchmarks;
}

}  // namespace gaia::analysis
