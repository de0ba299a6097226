#include "analysis/verdict/comparing/warm_ups.h"

#include <map>
#include <set>

#include "analysis/report/formats.h"

namespace gaia::analysis {
namespace {

// Triton's do_bench times five calls, to see how many windows it can afford.
constexpr double kMostCallsOfEstimate = 5;
// An optimizer's first step sets its state up, and lacks the kernels that update it.
constexpr double kLeastShareOfFirstStep = 0.75;
constexpr double kLeastLeadOverWarmUp = 2;
// Beyond this, the same launches work on other data.
constexpr double kMostDeviceTimeRatio = 1.5;

// All that one benchmark's windows submit.
class Submissions {
 public:
  Submissions(const Benchmark& benchmark, const BenchmarkSummary& summary)
      : benchmark_(benchmark), summary_(summary) {
    const Process& process = *benchmark.process;
    for (const Window& window : benchmark.windows) {
      for (const OpId op : window.work) {
        for (const TaskId leaf : process.leaves_of(op)) {
          const Task& task = process.tasks[leaf];
          Uses& uses = kinds_[{task.kernel, task.grid, task.bytes}];
          ++uses.count;
          uses.arguments.insert(process.arguments[op]);
          ++count_;
        }
      }
    }
  }

  // One window with a few of the calls that the other repeats, and perhaps a flush or some set-up.
  [[nodiscard]] bool is_probe_of(const Submissions& other) const {
    if (windows() > 1) return false;
    const double count = count_of(other, precedes(other) ? kLeastShareOfFirstStep : 1);
    if (count == 0) return false;
    const double calls = count / (other.count_ / other.windows());
    // For a slow kernel, the same call of the harness goes on to make just one window.
    if (other.windows() == 1) {
      return calls == kMostCallsOfEstimate && precedes(other) &&
             location_text(summary_.stack) == location_text(other.summary_.stack);
    }
    return summary_.printed ? calls < 2 : calls <= kMostCallsOfEstimate;
  }

  // Just the other's work, before it and far less often.
  [[nodiscard]] bool is_rehearsal_of(const Submissions& other) const {
    if (!precedes(other) || kLeastLeadOverWarmUp * count_of(other) > other.count_) return false;
    if (windows() == 1) return count_of(other) > 0;
    if (summary_.printed || count_of(other) != count_) return false;
    if (!summary_.device_us || !other.summary_.device_us) return true;
    const double own_us = *summary_.device_us * windows() / count_;
    const double others_us = *other.summary_.device_us * other.windows() / other.count_;
    return std::max(own_us, others_us) <= kMostDeviceTimeRatio * std::min(own_us, others_us);
  }

  // One window in which another function tries the other's kernel, at whatever grid.
  [[nodiscard]] bool is_trial_for(const Submissions& other) const {
    return windows() == 1 && other.windows() >= kLeastLeadOverWarmUp && precedes(other) &&
           !summary_.printed && summary_.harness != other.summary_.harness &&
           !summary_.main_kernel.empty() && summary_.main_kernel == other.summary_.main_kernel &&
           count_ <= other.count_;
  }

  [[nodiscard]] const Process* process() const { return benchmark_.process; }

 private:
  struct Uses {
    double count = 0;
    std::set<std::uint32_t> arguments;
  };

  [[nodiscard]] double windows() const { return static_cast<double>(benchmark_.windows.size()); }
  [[nodiscard]] bool precedes(const Submissions& other) const {
    return benchmark_.last().start.entry < other.benchmark_.first().start.entry;
  }

  // How many launches of the other's kinds this holds; 0 unless those kinds make up that share of
  // the other's. A kernel with a fixed grid shows its size only in its arguments, which tell
  // nothing where they vary or a graph hides them.
  [[nodiscard]] double count_of(const Submissions& other, double least_share = 1) const {
    double count = 0;
    double covered = 0;
    for (const auto& [kind, theirs] : other.kinds_) {
      const auto ours = kinds_.find(kind);
      const std::uint32_t arguments = *theirs.arguments.begin();
      const bool has_fixed_arguments = theirs.arguments.size() == 1 && arguments != 0;
      if (ours == kinds_.end() ||
          (has_fixed_arguments && !ours->second.arguments.contains(arguments)))
        continue;
      count += ours->second.count;
      covered += theirs.count;
    }
    return covered >= least_share * other.count_ ? count : 0;
  }

  const Benchmark& benchmark_;
  const BenchmarkSummary& summary_;
  std::map<std::tuple<trace::TextId, trace::Dimensions, std::uint64_t>, Uses> kinds_;
  double count_ = 0;
};

}  // namespace

std::vector<std::size_t> find_warm_ups(const JudgedRun& run,
                                       const std::vector<std::size_t>& among) {
  if (among.size() < 2) return {};
  std::map<std::size_t, Submissions> counting;
  for (const std::size_t i : among)
    counting.try_emplace(i, run.benchmarks[i], run.report.benchmarks[i]);
  std::vector<std::size_t> warm_ups;
  // Only against what still counts, so that one benchmark of each kind of work remains.
  for (const auto prepares :
       {&Submissions::is_probe_of, &Submissions::is_rehearsal_of, &Submissions::is_trial_for}) {
    for (auto own = counting.begin(); own != counting.end();) {
      const bool is_warm_up = std::ranges::any_of(counting, [&](const auto& other) {
        return other.first != own->first && other.second.process() == own->second.process() &&
               (own->second.*prepares)(other.second);
      });
      if (is_warm_up) warm_ups.push_back(own->first);
      own = is_warm_up ? counting.erase(own) : std::next(own);
    }
  }
  std::ranges::sort(warm_ups);
  return warm_ups;
}

void list_warm_ups(Report& report, const std::vector<std::size_t>& warm_ups) {
  constexpr const char* kReason = "warm-up";
  // A trace of `verify` that is compared has listed them before.
  std::erase_if(report.set_aside, [](const Remark& remark) { return remark.reason == kReason; });
  for (const std::size_t i : warm_ups) {
    report.set_aside.push_back(
        {kReason,
         "a warm-up or an estimate for another benchmark of the same work has no part in the "
         "speed-up; --benchmark can select it alone",
         report.benchmarks[i].windows,
         {{"starts the timer", report.benchmarks[i].stack}}});
  }
}

}  // namespace gaia::analysis
