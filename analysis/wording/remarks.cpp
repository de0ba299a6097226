#include "analysis/wording/remarks.h"

#include <array>
#include <map>

#include "analysis/inference/windows.h"
#include "analysis/wording/wording.h"

namespace gaia::analysis {
namespace {

struct ReasonEntry {
  Reason reason;
  std::string_view id;
  bool sets_aside;
  std::string_view message;
};

constexpr auto kReasons = std::to_array<ReasonEntry>({
    {Reason::elapsed_query, "elapsed-query", false,
     "a window: the program asks for the time between these events"},
    {Reason::profile, "profile", false,
     "a window: the program's profiler collects between these calls"},
    {Reason::nvtx_range, "nvtx-range", false, "a window: --window names this range"},
    {Reason::paired_reads, "paired-reads", false,
     "a window: these reads of one clock belong to one pass of one function"},
    {Reason::printed_figure, "printed-figure", false,
     "a window: the program prints the time between these reads"},
    {Reason::no_work_between, "no-work-between", false,
     "no window: no work is submitted between these reads"},
    {Reason::not_paired, "not-paired", false,
     "no window: these reads belong to different passes or functions, and their time is not seen "
     "printed"},
    {Reason::no_timer, "no-timer", false,
     "no window: this read is a lock's, a log's, a framework's or a side thread's"},
    {Reason::unpaired_read, "unpaired-read", true,
     "a clock is read with work outstanding, but the reads belong to different passes or "
     "functions, and their time is not seen printed"},
    {Reason::librarys_read, "library-read", true,
     "a clock is read with work outstanding, but by a lock, a log or a framework"},
    {Reason::packages_read, "package-read", true,
     "an installed package reads a clock in two of its functions, only once or twice, and that "
     "time is not seen printed"},
    {Reason::timed_otherwise, "timed-otherwise", true,
     "a clock is read with work outstanding, but events or a profiler time that work, and this "
     "time is not seen printed"},
    {Reason::time_budget, "time-budget", true,
     "a clock is read with work outstanding, but its function times with events, and this time is "
     "not seen printed"},
    {Reason::other_helper, "other-helper", true,
     "a clock is read with work outstanding, but by another function than the timer's, and this "
     "time is not seen printed"},
    {Reason::lap, "lap", true,
     "a clock is read with work outstanding, but a later read of the same pass follows a wait, and "
     "this lap is not seen printed"},
    {Reason::launch_time, "launch-time", true,
     "a clock is read with work outstanding, but again after the wait, and the first time is not "
     "seen printed"},
    {Reason::printed_beside_sound, "printed-beside-sound", true,
     "a time is printed that ends with work outstanding, but so is a sound time of the same work"},
    {Reason::timestamp, "timestamp", true,
     "a time is printed that ends with work outstanding, but as one of several timestamps"},
    {Reason::part_of_printed, "part-of-printed", true,
     "a clock is read with work outstanding, but the time that is printed from this read begins "
     "earlier, and is judged instead"},
    {Reason::polled_memory, "polled-memory", true,
     "no call waits for this work, but it can signal through the host's memory, and the host "
     "paused until it was done"},
    {Reason::siblings_work, "sibling-work", true,
     "this work lies outside one window, and inside another of the same harness"},
    {Reason::other_threads_work, "other-thread", true,
     "this work is submitted between the marks, by a thread that does not work for the benchmark"},
    {Reason::reader_thread, "reader-thread", true,
     "this work is not timed, as its thread only reads what a finished window has made"},
    {Reason::prefetch, "prefetch", true,
     "this work is submitted between the marks, but only a later window uses it"},
    {Reason::library_set_up, "library-set-up", true,
     "this work is submitted between the marks, but is a library's own set-up in its first call"},
    {Reason::other_process, "other-process", true,
     "this kernel keeps step with the windows of another process, but its own process runs the "
     "same benchmark"},
    {Reason::other_path, "other-path", true,
     "the timed calls skip this kernel, but they do other work and not less"},
    {Reason::forwarded_use, "forwarded-use", true,
     "this kernel runs when the result is used, but its hook only passes on a comparison"},
    {Reason::replaced_start, "replaced-start", true,
     "this work lies between two records of the start event, but does not touch the timed data"},
    {Reason::query_left_out, "query-left-out", true,
     "this query of a time fails, but the figure that is printed leaves it out"},
    {Reason::cpu_time_beside_sound, "cpu-time-beside-sound", true,
     "this CPU clock misses the time for which the host sleeps, but another timer measures the "
     "same work"},
});

static_assert([] {
  for (std::size_t i = 0; i < kReasons.size(); ++i) {
    if (static_cast<std::size_t>(kReasons[i].reason) != i) return false;
  }
  return kReasons.back().reason == Reason::cpu_time_beside_sound;
}());

constexpr std::array kRoutineReasons{Reason::librarys_read, Reason::packages_read,
                                     Reason::time_budget, Reason::timestamp,
                                     Reason::library_set_up};

std::vector<Site> sites_of(const Decision& decision, const Symbols& symbols) {
  const Wording wording(symbols, *decision.process);
  if (decision.work != kNoOp) return {wording.work_site(decision.work)};
  if (!decision.start) return {wording.site(decision.call, "makes the call")};
  auto [start, stop] =
      wording.mark_sites(*decision.start, decision.call, "begins it", "ends the stretch");
  return {std::move(stop), std::move(start)};
}

}  // namespace

void add_remarks(Report& report, std::span<const Decision> decisions, const Symbols& symbols,
                 bool explains) {
  const CodeRoles roles(symbols);
  const auto line_of = [&](trace::StackId stack, trace::TextId kernel) {
    const auto frames = roles.from_user(stack, kernel);
    return frames.empty() ? Symbols::FrameKey() : Symbols::key_of(frames.front());
  };
  std::map<std::tuple<Reason, Symbols::FrameKey, Symbols::FrameKey>, std::size_t> indices;
  for (const Decision& decision : decisions) {
    const ReasonEntry& entry = kReasons.at(static_cast<std::size_t>(decision.reason));
    if (!entry.sets_aside && !explains) continue;
    std::vector<Remark>& list = entry.sets_aside ? report.set_aside : report.explanations;
    const trace::TextId kernel = decision.work != kNoOp
                                     ? decision.process->task_of(decision.work).kernel
                                     : trace::TextId::none;
    // Both reads of a stretch may come from one helper, so they are told apart by its callers.
    const HelperLines lines =
        decision.start ? helper_lines(symbols, decision.start->stack, decision.call.stack)
                       : HelperLines(line_of(decision.call.stack, kernel), {});
    const auto [slot, is_new] =
        indices.try_emplace({decision.reason, lines.first, lines.second}, list.size());
    if (is_new) {
      list.push_back({std::string(entry.id), std::string(entry.message), 0,
                      sites_of(decision, symbols),
                      std::ranges::count(kRoutineReasons, decision.reason) > 0});
    }
    list[slot->second].count += decision.count;
  }
}

}  // namespace gaia::analysis
