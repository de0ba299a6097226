#include "analysis/inference/unread_events.h"

#include <set>

namespace gaia::analysis {
namespace {

class Search {
 public:
  Search(const Process& process, const Symbols& symbols, std::span<const Benchmark> benchmarks)
      : process_(process), symbols_(symbols), read_(process.ops.size()) {
    for (const Elapsed& elapsed : process.elapsed)
      read_[elapsed.start] = read_[elapsed.stop] = true;
    for (const Benchmark& benchmark : benchmarks) {
      if (benchmark.process != &process || benchmark.by_library ||
          benchmark.kind() != WindowKind::event)
        continue;
      harnesses_.insert(lines_of(benchmark.first().start, benchmark.first().stop));
      for (const Window* const window : {&benchmark.first(), &benchmark.last()}) {
        for (const OpId op : window->work) {
          for (const TaskId leaf : process.leaves_of(op)) timed_.insert(process.tasks[leaf].kernel);
        }
      }
    }
  }

  std::optional<UnreadEvents> run() {
    std::optional<UnreadEvents> found;
    std::set<std::pair<trace::StackId, trace::StackId>> seen;
    const std::span<const OpId> records = process_.timing_records;
    // From the end, since a harness may leave its warm-up's events unread.
    for (std::size_t i = records.size(); i-- > 1;) {
      const Op& start = process_.ops[records[i - 1]];
      const Op& stop = process_.ops[records[i]];
      if (read_[records[i - 1]] || read_[records[i]] || start.stream != stop.stream ||
          !seen.emplace(start.origin.stack, stop.origin.stack).second ||
          CodeRoles(symbols_).is_librarys_own(start.origin.stack) ||
          !holds_untimed_kernel(start, stop)) {
        continue;
      }
      found = {&process_, start.origin, harnesses_.contains(lines_of(start.origin, stop.origin))};
      if (found->by_known_harness) break;
    }
    return found;
  }

 private:
  using Lines = std::pair<Symbols::FrameKey, Symbols::FrameKey>;

  [[nodiscard]] Lines lines_of(const Origin& start, const Origin& stop) const {
    const TimingFunction harness(symbols_, start.stack, stop.stack);
    const auto line = [&](const Origin& mark) {
      const auto frames = harness.beneath(symbols_.frames(mark.stack));
      return frames.empty() ? Symbols::FrameKey() : Symbols::key_of(frames.back());
    };
    return {line(start), line(stop)};
  }

  [[nodiscard]] bool holds_untimed_kernel(const Op& start, const Op& stop) const {
    return std::ranges::any_of(work_between(process_, start.origin, stop.origin), [&](OpId op) {
      return std::ranges::any_of(process_.leaves_of(op), [&](TaskId leaf) {
        return process_.tasks[leaf].kind == TaskKind::kernel &&
               !timed_.contains(process_.tasks[leaf].kernel);
      });
    });
  }

  const Process& process_;
  const Symbols& symbols_;
  Table<OpId, bool> read_;
  std::set<Lines> harnesses_;
  std::set<trace::TextId> timed_;
};

}  // namespace

std::optional<UnreadEvents> find_unread_events(const Run& run, const Symbols& symbols,
                                               std::span<const Benchmark> benchmarks) {
  for (const Process& process : run.processes) {
    if (auto found = Search(process, symbols, benchmarks).run()) return found;
  }
  return std::nullopt;
}

}  // namespace gaia::analysis
