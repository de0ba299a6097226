#include "analysis/verdict/pairing.h"

namespace gaia::analysis {

Partners pair_benchmarks(const Report& baseline, std::vector<std::size_t> theirs,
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

JudgedRun judge_as_baseline(const std::function<JudgedRun(bool with_selectors)>& judge) {
  JudgedRun judged = judge(true);
  if (std::ranges::any_of(judged.report.benchmarks, &BenchmarkSummary::judged)) return judged;
  return judge(false);
}

}  // namespace gaia::analysis
