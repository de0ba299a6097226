#include "analysis/checks/claims.h"

#include <fmt/core.h>

#include <map>
#include <numeric>
#include <set>

#include "analysis/checks/wording.h"
#include "analysis/inference/unread_events.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

constexpr double kTolerance = 0.03;
// The trace's own reading of a host clock follows the program's by about this much.
constexpr double kClockSlackUs = 3;
// A window may also hold a little work that is not repeated.
constexpr double kRepeatedShare = 0.75;

using Counts =
    std::map<std::pair<trace::TextId, std::uint64_t>, std::size_t>;  // by kernel, or size of copy

struct Figures {
  std::size_t index = 0;
  Counts counts;
  std::vector<double> repeats;  // ascending, from 1
  double least = 0;
  double median = 0;
  double mean = 0;
  double most = 0;
  double total = 0;
  double slack = 0;
};

Counts count_work(const Process& process, const Window& window) {
  Counts counts;
  for (const OpId op : window.work) {
    for (const TaskId leaf : process.leaves_of(op))
      ++counts[{process.tasks[leaf].kernel, process.tasks[leaf].bytes}];
  }
  return counts;
}

std::vector<double> repeat_counts(const Counts& counts) {
  std::size_t all = 0;
  std::set<std::size_t> divisors{1};
  for (const auto& [work, count] : counts) {
    all += count;
    for (std::size_t divisor = 1; divisor * divisor <= count; ++divisor) {
      if (count % divisor == 0) divisors.insert({divisor, count / divisor});
    }
  }
  std::vector<double> repeats;
  for (const std::size_t divisor : divisors) {
    std::size_t repeated = 0;
    for (const auto& [work, count] : counts) repeated += count % divisor == 0 ? count : 0;
    if (static_cast<double>(repeated) >= kRepeatedShare * static_cast<double>(all)) {
      repeats.push_back(static_cast<double>(divisor));
    }
  }
  return repeats;
}

std::optional<Figures> figures_of(const Benchmark& benchmark, std::size_t index) {
  const std::vector<double> times = reported_times_us(benchmark);
  if (times.empty()) return std::nullopt;
  Figures figures{.index = index,
                  .counts = count_work(*benchmark.process, benchmark.last()),
                  .least = std::ranges::min(times),
                  .median = median(times).value_or(0),
                  .most = std::ranges::max(times),
                  .total = std::accumulate(times.begin(), times.end(), 0.0),
                  .slack = benchmark.kind() == WindowKind::event ? 0 : kClockSlackUs};
  figures.mean = figures.total / static_cast<double>(times.size());
  figures.repeats = repeat_counts(figures.counts);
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
      } else {
        has_unknown_timer_ =
            has_unknown_timer_ || (benchmarks[i].has_work() && benchmarks[i].is_timing());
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
    if (has_unknown_timer_) {
      if (match_.notes.empty()) {
        match_.notes.emplace_back(
            "the trace cannot see what a profiler or a CPU clock told the program, so its claim "
            "was not judged");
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
    for (const Figures& figures : figures_) {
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
  bool has_unknown_timer_ = false;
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
