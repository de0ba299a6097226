#include "analysis/inference/foreign_work.h"

#include <map>

#include "analysis/inference/helper_threads.h"
#include "analysis/model/append.h"
#include "analysis/model/buffers.h"
#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

// A prefetch is a few batches deep.
constexpr std::size_t kWindowsAhead = 16;

// Windows of one thread that share both marks' places.
using Family = std::vector<Window*>;

void take_out(const Process& process, Window& window, Decisions& decisions, auto&& reason_for) {
  std::erase_if(window.work, [&](OpId op) {
    const std::optional<Reason> reason = reason_for(op);
    if (reason) decisions.add_work(*reason, process, op);
    return reason.has_value();
  });
}

std::optional<Reason> only_if(bool holds, Reason reason) {
  return holds ? std::optional(reason) : std::nullopt;
}

// `peers` are the threads that run this same harness. Each works for its own windows.
void excuse_other_threads(const Process& process, const Family& family,
                          const std::set<ThreadId>& peers, Decisions& decisions) {
  const ThreadId timing = family.front()->start.thread;
  const auto is_foreign = [&](OpId op) { return process.ops[op].origin.thread != timing; };
  if (std::ranges::none_of(family, [&](const Window* window) {
        return std::ranges::any_of(window->work, is_foreign);
      })) {
    return;
  }
  OtherThreads others = classify_threads(process, family);
  std::erase_if(others.helpers, [&](ThreadId thread) { return peers.contains(thread); });
  for (Window* const window : family) {
    // What shares the timed stream is timed, whoever submits it.
    take_out(process, *window, decisions, [&](OpId op) {
      const ThreadId thread = process.ops[op].origin.thread;
      return only_if(
          is_foreign(op) && thread != window->stop.thread && !others.helpers.contains(thread) &&
              !encloses(process, *window, op),
          others.readers.contains(thread) ? Reason::reader_thread : Reason::other_threads_work);
    });
  }
}

// A library that makes its handle clears buffers, on streams of its own. Only a next window that
// does the same without it shows that a kernel was set-up.
void excuse_library_set_up(const Process& process, const Symbols& symbols, const Family& family,
                           Decisions& decisions) {
  Window& first = *family.front();
  const auto is_inside = [&](OpId op) { return encloses(process, first, op); };
  if (std::ranges::all_of(first.work, is_inside) || std::ranges::none_of(first.work, is_inside))
    return;
  std::set<PlaceId> recurring;
  for (const OpId op : family.size() > 1 ? family[1]->work : std::vector<OpId>())
    recurring.insert(symbols.place(process.ops[op].origin.stack));
  std::set<PlaceId> at_first;
  for (const OpId op : first.work) at_first.insert(symbols.place(process.ops[op].origin.stack));
  const bool is_repeated = !recurring.empty() && std::ranges::includes(at_first, recurring);
  take_out(process, first, decisions, [&](OpId op) {
    const trace::StackId stack = process.ops[op].origin.stack;
    return only_if(!is_inside(op) && !recurring.contains(symbols.place(stack)) &&
                       (is_repeated || process.task_of(op).kind == TaskKind::fill) &&
                       CodeRoles(symbols).kernel_origin(stack) == KernelOrigin::vendor,
                   Reason::library_set_up);
  });
}

struct UploadChain {
  BufferSet buffers;
  std::vector<OpId> ops;
  bool consumed = false;  // by other work of its own window
};

// For each stream, the uploads that escape the window and the work that follows on them.
std::map<StreamId, UploadChain> escaping_uploads(const Process& process, const Window& window) {
  std::map<StreamId, UploadChain> chains;
  for (const OpId op : window.work) {
    const StreamId stream = process.ops[op].stream;
    const auto own = chains.find(stream);
    if ((process.task_of(op).is_upload() ||
         (own != chains.end() && own->second.buffers.touched_by(process, op))) &&
        !encloses(process, window, op)) {
      chains[stream].buffers.add(process, op);
      chains[stream].ops.push_back(op);
      continue;
    }
    for (auto& entry : chains) {
      entry.second.consumed = entry.second.consumed || entry.second.buffers.touched_by(process, op);
    }
  }
  return chains;
}

bool consumes(const Process& process, const Window& window, const UploadChain& chain) {
  return std::ranges::any_of(window.work, [&](OpId op) {
    return process.runs_kernel(op) && encloses(process, window, op) &&
           chain.buffers.touched_by(process, op);
  });
}

// The last windows prefetch for none, so it is the line of code that is found to be a prefetch.
void excuse_prefetches(const Process& process, const Symbols& symbols, const Family& family,
                       Decisions& decisions) {
  const auto place_of = [&](OpId op) { return symbols.place(process.ops[op].origin.stack); };
  std::set<PlaceId> prefetching;
  std::map<Window*, std::vector<OpId>> unconsumed;
  for (std::size_t i = 0; i < family.size(); ++i) {
    for (const auto& entry : escaping_uploads(process, *family[i])) {
      const UploadChain& chain = entry.second;
      if (chain.consumed) continue;
      append(unconsumed[family[i]], chain.ops);
      const auto later =
          std::span(family).subspan(i + 1).first(std::min(kWindowsAhead, family.size() - i - 1));
      if (std::ranges::any_of(
              later, [&](const Window* next) { return consumes(process, *next, chain); })) {
        for (const OpId op : chain.ops) prefetching.insert(place_of(op));
      }
    }
  }
  for (auto& entry : unconsumed) {
    std::ranges::sort(entry.second);
    take_out(process, *entry.first, decisions, [&](OpId op) {
      return only_if(
          std::ranges::binary_search(entry.second, op) && prefetching.contains(place_of(op)),
          Reason::prefetch);
    });
  }
}

// Whether each window overlaps another of its kind. They are in order of their start.
std::vector<bool> find_overlapping(std::span<const Window> windows) {
  std::vector<bool> overlaps(windows.size());
  std::map<WindowKind, std::size_t> last_to_stop;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    std::size_t& open = last_to_stop.try_emplace(windows[i].kind, i).first->second;
    if (open != i && windows[i].start.entry <= windows[open].stop.exit())
      overlaps[open] = overlaps[i] = true;
    if (windows[i].stop.exit() > windows[open].stop.exit()) open = i;
  }
  return overlaps;
}

// Threads that each time their own stream run the same harness function, so they count too.
void excuse_siblings_work(const Process& process, const Symbols& symbols,
                          std::vector<Window>& windows, Decisions& decisions) {
  const auto harness_of = [&](const Window& window) {
    return TimingFunction(symbols, window.start.stack, window.stop.stack);
  };
  std::vector<const Window*> open;
  std::size_t next = 0;
  std::vector<std::pair<OpId, Window*>> escaping;
  const std::vector<bool> overlaps = find_overlapping(windows);
  for (std::size_t i = 0; i < windows.size(); ++i) {
    if (!overlaps[i]) continue;
    for (const OpId op : windows[i].work) {
      if (!encloses(process, windows[i], op)) escaping.emplace_back(op, &windows[i]);
    }
  }
  keep_sorted(escaping, &std::pair<OpId, Window*>::first);

  std::map<Window*, std::vector<OpId>> excused;
  for (const auto& entry : escaping) {
    const OpId op = entry.first;
    const Window& window = *entry.second;
    const Origin& origin = process.ops[op].origin;
    for (; next < windows.size() && windows[next].start.entry <= origin.entry; ++next) {
      open.push_back(&windows[next]);
    }
    std::erase_if(open, [&](const Window* other) { return other->stop.exit() < origin.entry; });
    if (std::ranges::any_of(open, [&](const Window* other) {
          // A total round many windows is no sibling of theirs: it would hide every escape.
          const bool sibling =
              other->kind == window.kind &&
              (window.kind == WindowKind::event
                   ? process.ops[other->stop_op].stream != process.ops[window.stop_op].stream
                   : other->start.thread != window.start.thread);
          return sibling && encloses(process, *other, op) &&
                 harness_of(*other) == harness_of(window);
        })) {
      excused[entry.second].push_back(op);
    }
  }
  for (const auto& entry : excused) {
    take_out(process, *entry.first, decisions, [&](OpId op) {
      return only_if(std::ranges::binary_search(entry.second, op), Reason::siblings_work);
    });
  }
}

}  // namespace

void excuse_foreign_work(const Process& process, const Symbols& symbols,
                         std::vector<Window>& windows, Decisions& decisions) {
  excuse_siblings_work(process, symbols, windows, decisions);
  std::map<std::pair<PlaceId, PlaceId>, std::map<ThreadId, Family>> by_marks;
  for (Window& window : windows) {
    const ThreadId thread = window.start.thread;
    by_marks[{symbols.place(window.start.stack), symbols.place(window.stop.stack)}][thread]
        .push_back(&window);
  }
  for (const auto& [marks, families] : by_marks) {
    std::set<ThreadId> peers;
    for (const auto& entry : families) peers.insert(entry.first);
    for (const auto& entry : families) {
      excuse_other_threads(process, entry.second, peers, decisions);
      excuse_prefetches(process, symbols, entry.second, decisions);
      excuse_library_set_up(process, symbols, entry.second, decisions);
    }
  }
}

}  // namespace gaia::analysis
