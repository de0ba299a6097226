// The time between two events is asked for, the query fails, and the program never asks again.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/inference/figure_fit.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

// The program prints the mean or the median of just these windows.
bool prints_summary_of(const Benchmark& benchmark) {
  const std::vector<double> times = reported_times_us(benchmark);
  if (times.size() < 2) return false;
  double sum = 0;
  for (const double time : times) sum += time;
  const std::array summaries{sum / static_cast<double>(times.size()), median(times).value_or(0)};
  return std::ranges::any_of(benchmark.process->figures, [&](const trace::Figure& figure) {
    return figure.column_size == 1 && std::ranges::any_of(summaries, [&](double us) {
             return printed_time(figure).may_be(us);
           });
  });
}

}  // namespace

void check_failed_queries(const Process& process, const Symbols& symbols,
                          std::span<const Benchmark> all, Judgement& judgement) {
  if (process.failed_queries.empty()) return;
  Table<OpId, bool> is_settled(process.ops.size());  // by the stop record
  for (const Elapsed& elapsed : process.elapsed) is_settled[elapsed.stop] = true;
  const auto marks_of = [&](const Origin& start, const Origin& stop) {
    return std::pair(symbols.place(start.stack), symbols.place(stop.stack));
  };
  std::map<std::pair<PlaceId, PlaceId>, std::vector<const FailedQuery*>> lost;
  for (const FailedQuery& query : process.failed_queries) {
    const Origin& start = process.ops[query.start].origin;
    const Origin& stop = process.ops[query.stop].origin;
    const OpId work = process.work_before(stop.entry);
    if (is_settled[query.stop] || work == kNoOp || work < query.start ||
        CodeRoles(symbols).is_librarys_own(start.stack))
      continue;
    is_settled[query.stop] = true;
    lost[marks_of(start, stop)].push_back(&query);
  }

  const Wording wording(symbols, process);
  for (const auto& entry : lost) {
    const FailedQuery& query = *entry.second.front();
    const auto answered = std::ranges::find_if(all, [&](const Benchmark& benchmark) {
      return benchmark.process == &process &&
             marks_of(benchmark.first().start, benchmark.first().stop) == entry.first;
    });
    if (answered != all.end() && prints_summary_of(*answered)) {
      judgement.decisions.add({.reason = Reason::query_left_out,
                               .process = &process,
                               .call = query.origin,
                               .count = entry.second.size()});
      continue;
    }
    const Origin& stop = process.ops[query.stop].origin;
    judgement.findings.push_back(
        {.rule = Rule::failed_query,
         .severity = Severity::error,
         .message = fmt::format("the time of {} is asked for in vain: {}",
                                counted(entry.second.size(), "window"), result_text(query.result)),
         .explanation = "A query that fails gives no time, so the program goes on with a zero or "
                        "with an old one.",
         .fix = "wait for the stop event (cudaEventSynchronize) before the query, and check what "
                "the query returns",
         .count = entry.second.size(),
         .sites = {wording.site(query.origin, "asks for the time"),
                   wording.site(stop, "records the stop event"),
                   wording.work_site(process.work_before(stop.entry))},
         .benchmark = answered != all.end() ? std::optional<std::size_t>(answered - all.begin())
                                            : std::nullopt});
  }
}

}  // namespace gaia::analysis
