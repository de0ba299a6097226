#include "cli/render/standing.h"

#include "analysis/wording/wording.h"

namespace gaia::drawing {
namespace {

constexpr std::size_t kMostStraysOfWindow = 256;

bool points_outside_windows(Rule rule) {
  const Misplaced misplaced = entry_of(rule).misplaced;
  return misplaced == Misplaced::later || misplaced == Misplaced::earlier;
}

bool same_stack(const SourceStack& left, const SourceStack& right) {
  return std::ranges::equal(left, right, [](const SourceFrame& a, const SourceFrame& b) {
    return a.file == b.file && a.line == b.line && a.module == b.module &&
           (a.line != 0 || a.offset == b.offset);
  });
}

// Processes share no sequence numbers, only the host's clock.
std::size_t windows_begun(const Benchmark& benchmark, const Process& process, const Origin& call) {
  if (&process == benchmark.process) return benchmark.windows_begun_by(call.entry);
  return static_cast<std::size_t>(
      std::ranges::upper_bound(benchmark.windows, call.time_ns, {},
                               [](const Window& window) { return window.start.time_ns; }) -
      benchmark.windows.begin());
}

}  // namespace

Standing standing_in(const Process& process, const Window& window, OpId op) {
  if (encloses(process, window, op)) return Standing::inside;
  if (window.kind != WindowKind::event)
    return process.uses_device(op) ? Standing::late : Standing::other;
  if (process.order.before(window.start_op, op)) return Standing::late;
  return process.order.before(op, window.stop_op) ? Standing::early : Standing::early_and_late;
}

Strays::Strays(const JudgedRun& judged, const Symbols& symbols, std::size_t benchmark) {
  const Benchmark& windows = judged.benchmarks[benchmark];
  for (const Finding& finding : judged.report.findings) {
    if (finding.benchmark != benchmark || finding.suppressed || finding.sites.empty() ||
        finding.severity == Severity::note || !points_outside_windows(finding.rule))
      continue;
    if (finding.rule != Rule::process_escape) {
      collect(finding, *windows.process, windows, symbols);
    } else if (judged.run != nullptr) {
      for (const Process& other : judged.run->processes) {
        if (&other != windows.process) collect(finding, other, windows, symbols);
      }
    }
  }
}

std::span<const Stray> Strays::of(std::size_t window) const {
  const auto found = by_window_.find(window);
  return found == by_window_.end() ? std::span<const Stray>() : found->second;
}

void Strays::collect(const Finding& finding, const Process& process, const Benchmark& benchmark,
                     const Symbols& symbols) {
  const Wording wording(symbols, process);
  std::map<std::pair<trace::StackId, trace::TextId>, bool> is_named;
  OpId last_before = kNoOp;
  for (OpId op{}; op < process.ops.next_id(); ++op) {
    if (!process.does_work(op)) continue;
    const Origin& origin = process.ops[op].origin;
    const auto [named, is_new] = is_named.try_emplace({origin.stack, process.task_of(op).kernel});
    if (is_new)
      named->second = same_stack(wording.work_site(op).stack, finding.sites.front().stack);
    if (!named->second) continue;
    const std::size_t begun = windows_begun(benchmark, process, origin);
    if (begun == 0) {
      if (process.runs_kernel(op)) last_before = op;
    } else if (entry_of(finding.rule).misplaced == Misplaced::later &&
               of(begun - 1).size() < kMostStraysOfWindow &&
               (&process != benchmark.process ||
                !std::ranges::binary_search(benchmark.windows[begun - 1].work, op))) {
      by_window_[begun - 1].push_back({&process, op, finding.rule});
    }
  }
  if (entry_of(finding.rule).misplaced == Misplaced::earlier && last_before != kNoOp)
    by_window_[0].push_back({&process, last_before, finding.rule});
}

}  // namespace gaia::drawing
