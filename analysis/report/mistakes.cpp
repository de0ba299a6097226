#include "analysis/report/mistakes.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "analysis/report/formats.h"

namespace gaia::analysis {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  void join(std::size_t one, std::size_t other) { parents_[head_of(one)] = head_of(other); }
  std::size_t head_of(std::size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

 private:
  std::vector<std::size_t> parents_;
};

DisjointSets sets_by_root(const Report& report) {
  DisjointSets sets(report.findings.size());
  std::map<std::tuple<Rule, bool, bool, std::string>, std::size_t> firsts;
  std::map<std::tuple<Rule, std::size_t, std::string>, std::size_t> repeats;
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const Finding& finding = report.findings[i];
    // Each regression is a result of its own.
    if (!finding.benchmark || finding.sites.empty() || finding.rule == Rule::regression) continue;
    std::vector<std::string> roots = finding.roots;
    if (roots.empty()) {
      std::string lines = finding.fix;
      for (const Site& site : finding.sites) lines += '\n' + line_key(site.stack);
      roots.push_back(lines + '\n' +
                      std::to_string(repeats[{finding.rule, *finding.benchmark, lines}]++));
    }
    const bool by_library = benchmark_of(report, finding).by_library;
    for (const std::string& root : roots) {
      const auto first =
          firsts.try_emplace({finding.rule, finding.suppressed, by_library, root}, i);
      sets.join(i, first.first->second);
    }
  }
  return sets;
}

// The less, the sooner a reader should see it.
auto standing_of(const Report& report, const Finding& finding) {
  const BenchmarkSummary& benchmark = benchmark_of(report, finding);
  const auto windows = static_cast<double>(benchmark.windows);
  return std::tuple(finding.severity, !benchmark.claimed, benchmark.part != Part::subject,
                    !benchmark.printed, -windows * benchmark.device_us.value_or(0), -windows);
}

Mistake mistake_from(const Report& report, std::vector<const Finding*> findings) {
  std::ranges::stable_sort(findings, {},
                           [&](const Finding* finding) { return standing_of(report, *finding); });
  Mistake mistake{findings.front()};
  std::set<std::string> lines;
  std::set<std::size_t> benchmarks;
  for (const Finding* const finding : findings) {
    if (finding->benchmark) benchmarks.insert(*finding->benchmark);
    if (!finding->sites.empty() && lines.insert(line_key(finding->sites.front().stack)).second &&
        finding != mistake.finding)
      mistake.more_sites.push_back(&finding->sites.front());
  }
  mistake.benchmarks.assign(benchmarks.begin(), benchmarks.end());
  return mistake;
}

}  // namespace

const BenchmarkSummary& benchmark_of(const Report& report, const Finding& finding) {
  static const BenchmarkSummary none;
  const std::size_t index = finding.benchmark.value_or(SIZE_MAX);
  return index < report.benchmarks.size() ? report.benchmarks[index] : none;
}

std::vector<Mistake> mistakes_of(const Report& report) {
  DisjointSets sets = sets_by_root(report);
  std::vector<std::vector<const Finding*>> groups;
  std::map<std::size_t, std::size_t> indices;
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    const auto [slot, is_new] = indices.try_emplace(sets.head_of(i), groups.size());
    if (is_new) groups.emplace_back();
    groups[slot->second].push_back(&report.findings[i]);
  }
  std::vector<Mistake> mistakes;
  mistakes.reserve(groups.size());
  for (std::vector<const Finding*>& group : groups)
    mistakes.push_back(mistake_from(report, std::move(group)));
  std::ranges::stable_sort(mistakes, {},
                           [](const Mistake& each) { return each.finding->severity; });
  return mistakes;
}

}  // namespace gaia::analysis
