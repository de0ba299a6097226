// A timed graph that lacks a kernel, because that was launched on a stream outside the capture.
#include <fmt/core.h>

#include "analysis/checks/check.h"

namespace gaia::analysis {

void check_missed_capture(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  std::map<std::size_t, OpId> captures;  // with a launch of each
  for (const GraphLaunch& launch : process.graph_launches) {
    const Origin& origin = process.ops[launch.first].origin;
    if (launch.capture && evidence.benchmark.window_at(origin.entry) != nullptr) {
      captures.emplace(*launch.capture, launch.first);
    }
  }
  for (const auto& [index, launch] : captures) {
    const Capture& capture = process.captures[index];
    // A window round the capture itself does time that kernel.
    if (evidence.benchmark.window_at(capture.begin.entry) != nullptr) continue;
    std::vector<OpId> missed = work_between(process, capture.begin, capture.end);
    std::erase_if(missed, [&](OpId op) {
      return !process.runs_kernel(op) || process.ops[op].origin.thread != capture.begin.thread;
    });
    if (missed.empty()) continue;
    judgement.findings.push_back(
        {.rule = Rule::empty_window,
         .severity = Severity::error,
         .message = fmt::format("{} missed the capture of the timed graph, which holds {}",
                                evidence.wording.work(missed),
                                capture.work.empty() ? "no work" : "only the rest"),
         .explanation =
             "Work on a stream that is not being captured runs once, there and then, and "
             "never when the graph is replayed.",
         .fix = "launch on the capturing stream: pass it to the launch, and look the current "
                "stream up at each call",
         .count = evidence.benchmark.windows.size(),
         .sites = {evidence.wording.work_site(missed.front()),
                   evidence.wording.site(capture.begin, "begins the capture, on another stream"),
                   evidence.wording.site(process.ops[launch].origin, "replays the graph")}});
    return;
  }
}

}  // namespace gaia::analysis
