// A host clock that is read, or an NVTX range that ends, with the timed work still outstanding.
#include <fmt/core.h>

#include "analysis/checks/diagram.h"
#include "analysis/checks/escapes.h"

namespace gaia::analysis {
namespace {

// A single reading round set-up, or round the whole program, beside a benchmark proper.
bool is_casual(const Evidence& evidence, const Escape& escape) {
  const Benchmark& benchmark = evidence.benchmark;
  if (benchmark.windows.size() > 1 || benchmark.kind() == WindowKind::nvtx) return false;
  const bool has_proper =
      std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
        return other != &benchmark && other->has_work() && !other->first().encloses_others &&
               std::ranges::all_of(other->last().work, [&](OpId op) {
                 return encloses(evidence.process, other->last(), op);
               });
      });
  // Its work is no subject of a benchmark if it had never run before, and is not repeated.
  const bool is_set_up = std::ranges::none_of(escape.ops, [&](OpId op) {
    return computes(evidence.process, op) && evidence.process.ran_before(op);
  });
  return has_proper && (benchmark.first().encloses_others || is_set_up);
}

// One that the host has seen complete: it may have waited for the outstanding work.
OpId blind_wait_in(const Process& process, const Window& window) {
  const OpId end = process.has_blind_waits ? process.first_op_from(window.stop.entry) : OpId{};
  for (OpId op = process.first_op_from(window.start.entry); op < end; ++op) {
    if (process.ops[op].kind == OpKind::blind_wait &&
        process.order.completed_at(op) < window.stop.entry) {
      return op;
    }
  }
  return kNoOp;
}

Finding describe_unsynced_clock(const Evidence& evidence, const Escape& escape) {
  const Window& window = *escape.window;
  const bool is_range = window.kind == WindowKind::nvtx;
  Finding finding = describe_escape(evidence, escape, Rule::unsynced_clock, Severity::error,
                                    is_range ? "can still be running when the range ends"
                                             : "can still be running when the clock is read");
  finding.sites.push_back(
      evidence.wording.site(window.start, is_range ? "begins the range" : "reads the clock first"));
  finding.sites.push_back(
      evidence.wording.site(window.stop, is_range ? "ends it" : "reads it again"));
  finding.explanation =
      "A launch returns before its work has run, so this times only the launching.";
  const char* doubt = nullptr;
  if (window.excuse == Excuse::covered_later) {
    doubt = "A later read does follow a sync";
  } else if (window.excuse == Excuse::covered_by_caller) {
    doubt = "A caller times the same work soundly";
  } else if (is_casual(evidence, escape)) {
    doubt = "This reading is taken once, beside a sound benchmark";
  }
  if (doubt != nullptr && !evidence.is_claimed) {
    finding.severity = Severity::warning;
    finding.explanation +=
        fmt::format(" {}, so the program may not report this one: --claim settles that.", doubt);
  }
  finding.fix = fmt::format("{} before {}", evidence.fixes_for(escape.ops.front()).synchronize,
                            is_range ? "the range ends" : "the second read of the clock");
  finding.diagram = draw_window(evidence.process, evidence.wording, window, {});
  return finding;
}

}  // namespace

void check_unsynced_clock(const Evidence& evidence, Judgement& judgement) {
  const WindowKind kind = evidence.benchmark.kind();
  if (kind != WindowKind::clock && kind != WindowKind::nvtx) return;
  const Process& process = evidence.process;
  Escapes escapes(evidence);
  for (const Window& window : evidence.benchmark.windows) {
    for (const OpId op : window.work) {
      // Frameworks leave host functions of their own behind the work that they have waited for.
      if (encloses(process, window, op) || !process.uses_device(op) ||
          is_explained(evidence, judgement, op))
        continue;
      if (const OpId blind = blind_wait_in(process, window); blind != kNoOp) {
        report_blind_wait(evidence, blind, judgement);
        break;
      }
      escapes.add(window, op);
    }
  }
  for (const Escape& escape : escapes.all())
    judgement.findings.push_back(describe_unsynced_clock(evidence, escape));
}

}  // namespace gaia::analysis
