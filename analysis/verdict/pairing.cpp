#include "analysis/verdict/pairing.h"

#include "analysis/verdict/comparing/warm_ups.h"

namespace gaia::analysis {
namespace {

Partners pair_by_name(const Report& baseline, std::vector<std::size_t> theirs,
                      const Report& candidate, std::vector<std::size_t> ours) {
  std::map<std::size_t, std::size_t> partners;
  for (const auto name : {&BenchmarkSummary::label, &BenchmarkSummary::key}) {
    const auto named = [&](const Report& report, const std::vector<std::size_t>& among,
                           const std::string& wanted) {
      std::vector<std::size_t> found;
      std::ranges::copy_if(among, std::back_inserter(found),
                           [&](std::size_t i) { return report.benchmarks[i].*name == wanted; });
      return found;
    };
    for (const std::size_t own : std::vector<std::size_t>(ours)) {
      const std::string& wanted = candidate.benchmarks[own].*name;
      const std::vector<std::size_t> others = named(baseline, theirs, wanted);
      if (wanted.empty() || others.size() != 1 || named(candidate, ours, wanted).size() != 1)
        continue;
      partners[own] = others.front();
      std::erase(ours, own);
      std::erase(theirs, others.front());
    }
  }
  if (ours.size() != theirs.size()) return {partners, theirs, ours};
  for (std::size_t i = 0; i < ours.size(); ++i) partners[ours[i]] = theirs[i];
  return {partners};
}

std::vector<std::size_t> all_but(std::vector<std::size_t> indices,
                                 const std::vector<std::size_t>& sorted) {
  std::erase_if(indices, [&](std::size_t i) { return std::ranges::binary_search(sorted, i); });
  return indices;
}

}  // namespace

std::vector<std::size_t> Partners::of_baseline() const {
  std::vector<std::size_t> indices;
  indices.reserve(by_candidate.size());
  for (const auto& pair : by_candidate) indices.push_back(pair.second);
  return indices;
}

std::vector<std::size_t> Partners::of_candidate() const {
  std::vector<std::size_t> indices;
  indices.reserve(by_candidate.size());
  for (const auto& pair : by_candidate) indices.push_back(pair.first);
  return indices;
}

Partners pair_benchmarks(const JudgedRun& baseline, const std::vector<std::size_t>& theirs,
                         const JudgedRun& candidate, const std::vector<std::size_t>& ours) {
  const std::vector<std::size_t> their_warm_ups = find_warm_ups(baseline, theirs);
  const std::vector<std::size_t> our_warm_ups = find_warm_ups(candidate, ours);
  Partners partners = pair_by_name(baseline.report, all_but(theirs, their_warm_ups),
                                   candidate.report, all_but(ours, our_warm_ups));
  partners.warm_ups = our_warm_ups;
  if (partners.is_complete()) return partners;

  // A warm-up may be known as one in only one of the runs. It has as many windows in the other.
  Partners of_all = pair_by_name(baseline.report, theirs, candidate.report, ours);
  for (const auto& [own, other] : std::map(of_all.by_candidate)) {
    if (!std::ranges::binary_search(our_warm_ups, own) &&
        !std::ranges::binary_search(their_warm_ups, other))
      continue;
    if (candidate.benchmarks[own].windows.size() != baseline.benchmarks[other].windows.size())
      return partners;
    of_all.by_candidate.erase(own);
  }
  of_all.warm_ups = all_but(ours, of_all.of_candidate());
  return of_all.is_complete() ? of_all : partners;
}

JudgedRun judge_as_baseline(const std::function<JudgedRun(bool with_selectors)>& judge) {
  JudgedRun judged = judge(true);
  if (std::ranges::any_of(judged.report.benchmarks, &BenchmarkSummary::judged)) return judged;
  return judge(false);
}

}  // namespace gaia::analysis
