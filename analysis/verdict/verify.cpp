#include "analysis/verdict/verify.h"

#include <fmt/core.h>

#include "analysis/checks/evidence_gaps.h"
#include "analysis/model/append.h"
#include "analysis/report/conclude.h"
#include "analysis/verdict/forced_sync.h"
#include "analysis/verdict/pairing.h"
#include "analysis/verdict/reproducibility.h"
#include "analysis/verdict/rewinding.h"
#include "analysis/verdict/stirring.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

using Status = Reproducibility::Status;

// A later run that did not end well leaves its check without evidence.
void add_causes(Report& report, const Run* run, const Symbols& symbols, std::string_view which,
                std::optional<CauseId> id = std::nullopt) {
  if (run == nullptr) return;
  for (const Cause& cause : find_causes(*run, symbols, {}, true)) {
    const std::string* const last_words = run->attachment(trace::attachment::kLastWords);
    const Cause prefixed{
        id.value_or(cause.id),
        fmt::format("in {}, {}{}", which, cause.message,
                    last_words != nullptr ? "; it last printed: " + *last_words : "")};
    if (std::ranges::count(report.causes, prefixed.message, &Cause::message) == 0)
      report.causes.push_back(prefixed);
  }
}

// A candidate is held only to what its reference can meet.
void weigh_variation(Finding& finding, const std::optional<Repeats>& reference, bool bitwise) {
  if (finding.rule != Rule::nondeterministic || bitwise) return;
  if (reference && reference->repeats_where_written) {
    finding.explanation += " The reference gives the same bits each time.";
  } else if (reference && reference->outputs_differ) {
    finding.severity = Severity::note;
    finding.explanation += " The reference does not repeat either, so this is waived.";
  } else {
    finding.severity = Severity::warning;
    finding.explanation +=
        " It is an error against a --reference that repeats, or under --determinism bitwise.";
  }
}

void apply_reproducibility(Report& report, const Model& model, const Options& options) {
  Repeats repeats = judge_repeats(model, trace::role::kProgram);
  std::optional<Repeats> reference;
  if (model.run(trace::role::kReference.comparison) != nullptr) {
    reference = judge_repeats(model, trace::role::kReference);
    repeats.summary.of_reference = reference->summary.status;
    if (!reference->outputs_differ) {
      for (const Run* const run : reference->runs)
        add_causes(report, run, model.symbols, "an untimed run of the reference",
                   CauseId::reference_failed);
    }
  }
  if (repeats.summary.status != Status::follows_poison) {
    for (const Run* const run : repeats.runs)
      add_causes(report, run, model.symbols, "an untimed run");
  }
  if (options.bitwise && repeats.summary.status == Status::not_judged &&
      !repeats.repeats_where_written) {
    report.causes.push_back(
        {CauseId::not_reproduced,
         "--determinism bitwise asks for equal bits, but " + repeats.summary.detail});
  }
  if (options.bitwise && repeats.summary.status == Status::differs &&
      std::ranges::count(repeats.findings, Severity::error, &Finding::severity) == 0) {
    report.causes.push_back({CauseId::not_reproduced,
                             "--determinism bitwise asks for equal bits, but an output differs "
                             "that may hold readings of the device's clock"});
  }
  for (Finding& finding : repeats.findings) weigh_variation(finding, reference, options.bitwise);
  append(report.findings, std::move(repeats.findings));
  append(report.notes, std::move(repeats.notes));
  report.reproducibility = std::move(repeats.summary);
}

JudgedRun judge_reference(const Run& traced, const Run* fenced, const Symbols& symbols,
                          const Options& options) {
  Options chosen{.nvtx_globs = options.nvtx_globs};
  JudgedRun judged = judge_as_baseline([&](bool with_selectors) {
    chosen.selectors = with_selectors ? options.selectors : std::vector<std::string>();
    return judge_run(traced, symbols, chosen);
  });
  apply_fenced_times(judged, nullptr, fenced, symbols, chosen);
  return judged;
}

}  // namespace

JudgedRun judge_verified(const Model& model, const Options& options) {
  const Symbols& symbols = model.symbols;
  JudgedRun program = judge_run(model.runs.front(), symbols, options);
  Report& report = program.report;
  report.command = Command::verify;

  const Run* const plain = model.run(trace::role::kPlain);
  const Run* const fenced = model.run(trace::role::kProgram.fenced);
  // Under --light the first run is as plain as another would be.
  const bool is_light =
      std::ranges::count(model.runs.front().header.evidence, std::string("cupti")) == 0;
  const Run* unfenced = plain == nullptr && is_light ? &model.runs.front() : plain;
  // Where no window needs a fence, one run gives both times.
  if (unfenced == nullptr && fenced != nullptr &&
      fenced->option(trace::option::kAlsoPlain) != nullptr)
    unfenced = fenced;
  apply_fenced_times(program, unfenced, fenced, symbols, options);
  apply_rewinds(program, model.run(trace::role::kRewound));
  apply_stirs(program, model, trace::role::kProgram.stirred);
  add_causes(report, plain, symbols, "the run without fences");
  add_causes(report, fenced, symbols, "the fenced run");
  apply_reproducibility(report, model, options);

  const Run* const reference = model.run(trace::role::kReference.traced);
  const Run* const reference_fenced = model.run(trace::role::kReference.fenced);
  add_causes(report, reference, symbols, "the reference's run", CauseId::reference_failed);
  add_causes(report, reference_fenced, symbols, "the reference's fenced run",
             CauseId::reference_failed);
  const Run& last = model.runs.back();
  const bool ends_in_series = last.header.role == trace::role::kProgram.untimed ||
                              last.header.role == trace::role::kReference.untimed;
  if (ends_in_series) add_causes(report, &last, symbols, "an untimed run");
  if (verdict_so_far(report) == Verdict::pass) {
    const bool lacks_reference = model.runs.front().option(trace::option::kReference) != nullptr &&
                                 reference_fenced == nullptr;
    if (fenced == nullptr || model.run(trace::role::kProgram.comparison) == nullptr ||
        lacks_reference || ends_in_series ||
        last.attachment(trace::attachment::kInterrupted) != nullptr) {
      report.causes.push_back({CauseId::runs_missing,
                               "verify ended before it had made the runs that this verdict needs"});
    } else if (reference != nullptr) {
      JudgedRun judged = judge_reference(*reference, reference_fenced, symbols, options);
      apply_stirs(judged, model, trace::role::kReference.stirred);
      hold_to_references_inputs(program, judged);
      apply_speedup(program, judged, symbols, options);
    }
  }
  conclude(report);
  return program;
}

}  // namespace gaia::analysis
