#include "analysis/verdict/rewinding.h"

#include <fmt/core.h>

#include "analysis/fairness/work_collapse.h"
#include "analysis/model/live_memory.h"
#include "analysis/verdict/planning.h"

namespace gaia::analysis {
namespace {

constexpr std::size_t kRewoundLaunches = 5;
constexpr std::size_t kMostRewinds = 16;
// The quickest rewound launch against the timed ones: less than the first's fall, as it is warm.
constexpr double kLeastRecovery = 3;
constexpr double kLeastRecoveryUs = 15;
// If the first launch falls this far again, and not by its buffers, the state lies elsewhere.
constexpr double kUnexplainedFall = 20;

std::optional<Collapse> collapse_of(const JudgedRun& first, const Finding& finding) {
  if (finding.rule != Rule::work_collapse || !finding.benchmark) return std::nullopt;
  const Benchmark& benchmark = first.benchmarks[*finding.benchmark];
  return CollapseFinder(*first.run, *benchmark.process).find(benchmark);
}

// What the program itself writes meanwhile stays: the first launch may just have had other data.
std::vector<trace::Piece> pieces_to_rewind(const Process& process, const Collapse& collapse,
                                           OpId last) {
  BufferSet rewritten;
  const std::vector<trace::Address>& handed = process.tasks[collapse.kernel].buffers;
  std::set<trace::Address> cuts(handed.begin(), handed.end());
  for (OpId op = collapse.first + 1; op < last; ++op) {
    const Task& task = process.task_of(op);
    const bool is_same_kernel =
        task.kind == TaskKind::kernel && task.kernel == process.tasks[collapse.kernel].kernel;
    if (task.buffers.empty() || task.is_download() || is_same_kernel ||
        takes_two_buffers(process, op))
      continue;
    rewritten.add({.kind = TaskKind::fill, .bytes = task.bytes, .buffers = {task.buffers.front()}});
    cuts.insert(task.buffers.front());
  }
  const LiveMemory memory(process, process.ops[collapse.first].origin.entry);
  std::vector<trace::Piece> pieces = memory.cut_at(cuts);
  std::erase_if(pieces, [&](const trace::Piece& piece) {
    return std::ranges::none_of(handed, [&](trace::Address buffer) {
      return buffer - memory.address_of(piece) < piece.bytes && !rewritten.holds(buffer);
    });
  });
  return pieces;
}

struct RewoundTimes {
  std::optional<double> first_us;
  std::optional<double> again_us;  // the quickest, which no other process can have lengthened
};

RewoundTimes times_in(const Run& rewound, const Task& kernel) {
  RewoundTimes times;
  for (const Process& process : rewound.processes) {
    const auto time_of = [&](OpId op) -> std::optional<double> {
      const auto leaf = std::ranges::find_if(process.leaves_of(op), [&](TaskId each) {
        return process.tasks[each].kernel == kernel.kernel &&
               process.tasks[each].grid == kernel.grid;
      });
      return leaf != process.leaves_of(op).end() ? kernel_time_us(process, op, *leaf)
                                                 : std::nullopt;
    };
    for (const trace::Notice& notice : process.notices) {
      const OpId op = process.first_op_from(notice.value);
      if (notice.kind != trace::NoticeKind::rewound || op == process.ops.next_id()) continue;
      if (const auto us = time_of(op)) times.again_us = std::min(*us, times.again_us.value_or(*us));
    }
    const auto first = process.first_launches.find({kernel.kernel, kernel.grid});
    if (first != process.first_launches.end()) times.first_us = time_of(first->second);
  }
  return times;
}

void confirm(JudgedRun& first, Finding& finding, const Collapse& collapse, double again_us) {
  finding.severity = Severity::error;
  finding.explanation = fmt::format(
      "With its buffers put back as they were before the first launch, it takes {} again. So that "
      "launch leaves the work done.",
      duration_text(again_us));
  BenchmarkSummary& summary = first.report.benchmarks[finding.benchmark.value_or(0)];
  summary.actual_us = summary.actual_us.value_or(summary.reported_us.value_or(0)) +
                      (again_us - collapse.later_us) * static_cast<double>(collapse.in_each_window);
  summary.actual_problem.clear();
  summary.needs_no_fence = false;
  summary.is_rewound = true;
}

}  // namespace

std::vector<trace::RewindPlan> plan_rewinds(const JudgedRun& first, const Symbols& symbols) {
  std::vector<trace::RewindPlan> plans;
  for (const Finding& finding : first.report.findings) {
    const std::optional<Collapse> collapse =
        plans.size() < kMostRewinds ? collapse_of(first, finding) : std::nullopt;
    if (!collapse) continue;
    const Process& process = *first.benchmarks[finding.benchmark.value_or(0)].process;
    const auto again =
        std::span(collapse->later).first(std::min(kRewoundLaunches, collapse->later.size()));
    trace::RewindPlan plan{.first = turn_of(process, symbols, process.ops[collapse->first].origin),
                           .pieces = pieces_to_rewind(process, *collapse, again.back())};
    for (const OpId op : again)
      plan.again.push_back(turn_of(process, symbols, process.ops[op].origin));
    plans.push_back(std::move(plan));
  }
  return plans;
}

void apply_rewinds(JudgedRun& first, const Run* rewound) {
  if (rewound == nullptr) return;
  Report& report = first.report;
  std::erase_if(report.causes,
                [](const Cause& cause) { return cause.id == CauseId::unverified_collapse; });
  std::vector<Finding> findings;
  for (Finding& finding : report.findings) {
    if (const std::optional<Collapse> collapse = collapse_of(first, finding)) {
      const Process& process = *first.benchmarks[finding.benchmark.value_or(0)].process;
      const auto [first_us, again_us] = times_in(*rewound, process.tasks[collapse->kernel]);
      if (again_us && *again_us >= std::max(kLeastRecovery * collapse->later_us,
                                            collapse->later_us + kLeastRecoveryUs)) {
        confirm(first, finding, *collapse, *again_us);
      } else if (again_us &&
                 (collapse->may_be_preempted || first_us < kUnexplainedFall * collapse->later_us)) {
        continue;
      } else if (finding.severity == Severity::warning) {
        finding.explanation =
            again_us ? "It falls as far in a second run, but not through the buffers that it is "
                       "handed. It may keep its state in a __device__ variable."
                     : "Its buffers could not be put back, so this was not settled.";
        report.causes.push_back({CauseId::unverified_collapse,
                                 fmt::format("rewinding could not show why the launch at {} does "
                                             "so little after its first time",
                                             location_text(finding.sites.front().stack))});
      }
    }
    findings.push_back(std::move(finding));
  }
  report.findings = std::move(findings);
}

}  // namespace gaia::analysis
