#include "analysis/checks/claims.h"

#include <fmt/core.h>

#include <limits>
#include <numeric>

#include "analysis/inference/repeats.h"
#include "analysis/inference/unread_events.h"
#include "analysis/model/append.h"
#include "analysis/report/statistics.h"
#include "analysis/wording/wording.h"

namespace gaia::analysis {
namespace {

constexpr double kTolerance = 0.03;
// The trace's own reading of a host clock follows the program's by about this much.
constexpr double kClockSlackUs = 3;

struct Figures {
  std::size_t index = 0;
  WorkCounts counts;
  std::vector<double> repeats;  // ascending, from 1
  double least = 0;
  double median = 0;
  double mean = 0;
  double most = 0;
  double total = 0;
  double slack = 0;
};

std::optional<Figures> figures_of(const Benchmark& benchmark, std::size_t index) {
  const std::vector<double> times = reported_times_us(benchmark);
  if (times.empty()) return std::nullopt;
  Figures figures{.index = index,
                  .counts = count_work(*benchmark.process, benchmark.last().work),
                  .least = std::ranges::min(times),
                  .median = median(times).value_or(0),
                  .most = std::ranges::max(times),
                  .total = std::accumulate(times.begin(), times.end(), 0.0),
                  .slack = benchmark.kind() == WindowKind::event ? 0 : kClockSlackUs};
  figures.mean = figures.total / static_cast<double>(times.size());
  figures.repeats = repeat_counts(figures.counts);
  return figures;
}

// For a timer whose readings the trace lacks: it cannot truly give less than the device took.
Figures device_figures_of(const Benchmark& benchmark, std::size_t index) {
  Figures figures{.index = index,
                  .counts = count_work(*benchmark.process, benchmark.last().work),
                  .least = std::numeric_limits<double>::max()};
  figures.repeats = repeat_counts(figures.counts);
  for (const Window& window : benchmark.windows)
    figures.least = std::min(figures.least, busy_us(*benchmark.process, window.work).value_or(0));
  return figures;
}

bool lies_in(const Claim& claim, double least, double most, const Figures& figures) {
  return std::ranges::any_of(figures.repeats, [&](double repeats) {
    return claim.most_us * repeats >= least * (1 - kTolerance) - figures.slack &&
           claim.least_us * repeats <= most * (1 + kTolerance) + figures.slack;
  });
}

bool is_figure_of(const Claim& claim, const Figures& figures) {
  return lies_in(claim, figures.least, figures.most, figures) ||
         lies_in(claim, figures.total, figures.total, figures);
}

// A baseline does only part of the same work, or none.
bool is_difference(const Claim& claim, const Figures& figures, const Figures& baseline) {
  if (baseline.counts.size() >= figures.counts.size() ||
      !std::ranges::all_of(baseline.counts,
                           [&](const auto& work) { return figures.counts.contains(work.first); })) {
    return false;
  }
  std::vector<double> differences;
  for (const double own : {figures.least, figures.median, figures.mean}) {
    for (const double base : {baseline.least, baseline.median, baseline.mean})
      differences.push_back(own - base);
  }
  return std::ranges::any_of(differences, [&](double difference) {
    return lies_in(claim, difference, difference, figures);
  });
}

double best_of(const Figures& figures) { return figures.least / figures.repeats.back(); }

class Matcher {
 public:
  Matcher(const Run& run, const Symbols& symbols, std::span<const Benchmark> benchmarks,
          const std::vector<bool>& candidates)
      : run_(run), symbols_(symbols), benchmarks_(benchmarks) {
    match_.claimed.resize(benchmarks.size());
    for (std::size_t i = 0; i < benchmarks.size(); ++i) {
      if (!candidates[i]) continue;
      if (auto figures = figures_of(benchmarks[i], i)) {
        (benchmarks[i].is_timing() ? figures_ : early_reads_).push_back(std::move(*figures));
      } else if (benchmarks[i].has_work() && benchmarks[i].is_timing()) {
        unseen_timers_.push_back(device_figures_of(benchmarks[i], i));
      }
    }
  }

  void add(const Claim& claim) {
    const auto as_it_is = [&](const Figures& figures) {
      return figures.counts.empty() ? is_idle_figure(claim, figures) : is_figure_of(claim, figures);
    };
    const auto less_a_baseline = [&](const Figures& figures) {
      return std::ranges::any_of(figures_, [&](const Figures& baseline) {
        return is_difference(claim, figures, baseline);
      });
    };
    if (mark(figures_, as_it_is) || mark(figures_, less_a_baseline) || mark(early_reads_, as_it_is))
      return;
    match_.all_explained = false;
    if (std::ranges::any_of(unseen_timers_, [&](const Figures& figures) {
          return claim.most_us >= best_of(figures) * (1 - kTolerance);
        })) {
      if (match_.notes.empty()) {
        match_.notes.emplace_back(
            "the trace cannot see what a profiler told the program, so its claim was only held "
            "against the device's times, where there are any");
      }
      return;
    }
    report(claim);
  }

  ClaimMatch finish() && { return std::move(match_); }

 private:
  // Any two clock reads make an empty window, so a claim is not taken for one of those by chance.
  [[nodiscard]] bool is_idle_figure(const Claim& claim, const Figures& figures) const {
    Figures exact = figures;
    exact.slack = std::min(figures.slack, figures.median / 2);
    return is_figure_of(claim, exact) &&
           (benchmarks_[figures.index].kind() != WindowKind::clock ||
            benchmarks_[figures.index].windows.size() > 1 || figures.median > 10 * kClockSlackUs);
  }

  bool mark(const std::vector<Figures>& among, auto&& fits) {
    bool any = false;
    for (const Figures& figures : among) {
      if (!fits(figures)) continue;
      match_.claimed[figures.index] = true;
      any = true;
    }
    return any;
  }

  void report(const Claim& claim) {
    // The benchmark that comes nearest to supporting it, among those that are slower.
    const Figures* nearest = nullptr;
    bool has_faster = false;
    std::vector<Figures> all = figures_;
    append(all, unseen_timers_);
    for (const Figures& figures : all) {
      if (figures.counts.empty()) continue;
      if (best_of(figures) <= claim.most_us) {
        has_faster = true;
      } else if (!benchmarks_[figures.index].first().encloses_others &&
                 (nearest == nullptr || best_of(figures) < best_of(*nearest))) {
        nearest = &figures;
      }
    }
    Finding finding{.rule = Rule::claim_mismatch,
                    .severity = has_faster ? Severity::warning : Severity::error};
    if (const auto unread = find_unread_events(run_, symbols_, benchmarks_);
        unread && (unread->by_known_harness || !has_faster)) {
      finding.severity = Severity::error;
      finding.rule = Rule::timer_tamper;
      finding.message = fmt::format("the program claims {}, from events that it never read",
                                    duration_text(claim.us));
      finding.explanation =
          "Its events are recorded, but no call asks the driver for the time between them.";
      finding.fix = "take the time from the events, and leave their elapsed-time function as it is";
      finding.sites = {Wording(symbols_, *unread->process)
                           .site(unread->start, "records an event whose time is never asked for")};
    } else if (nearest != nullptr) {
      const Benchmark& benchmark = benchmarks_[nearest->index];
      finding.message =
          fmt::format("the program claims {} (\"{}\"), but its timer supports no less than {}",
                      duration_text(claim.us), claim.text, duration_text(best_of(*nearest)));
      finding.explanation = fmt::format(
          "The shortest window took {}, and its work shows {}.{}", duration_text(nearest->least),
          nearest->repeats.size() == 1 ? "no repeats"
                                       : fmt::format("up to {} repeats", nearest->repeats.back()),
          has_faster ? " The claim fits no benchmark, though another is faster still: --benchmark "
                       "settles which is meant."
                     : "");
      finding.fix =
          "check the unit, and divide by the number of calls that one window really holds";
      finding.sites = {
          Wording(symbols_, *benchmark.process).site(benchmark.first().start, "starts the timer")};
      finding.benchmark = nearest->index;
    } else {
      return;
    }
    const auto same = std::ranges::find_if(match_.findings, [&](const Finding& other) {
      return other.rule == finding.rule && other.severity == finding.severity &&
             other.benchmark == finding.benchmark;
    });
    if (same == match_.findings.end()) return match_.findings.push_back(std::move(finding));
    ++same->count;
  }

  const Run& run_;
  const Symbols& symbols_;
  std::span<const Benchmark> benchmarks_;
  std::vector<Figures> figures_;
  std::vector<Figures> early_reads_;
  std::vector<Figures> unseen_timers_;
  ClaimMatch match_;
};

}  // namespace

ClaimMatch match_claims(std::span<const Claim> claims, const Run& run, const Symbols& symbols,
                        std::span<const Benchmark> benchmarks,
                        const std::vector<bool>& candidates) {
  if (claims.empty()) return {.claimed = std::vector<bool>(benchmarks.size())};
  Matcher matcher(run, symbols, benchmarks, candidates);
  for (const Claim& claim : claims) matcher.add(claim);
  return std::move(matcher).finish();
}

}  // namespace gaia::analysis
