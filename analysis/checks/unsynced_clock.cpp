// A host clock that is read, or an NVTX range that ends, with the timed work still outstanding.
#include <fmt/core.h>

#include "analysis/checks/escapes.h"
#include "analysis/inference/polled_memory.h"
#include "analysis/inference/repeats.h"
#include "analysis/wording/diagram.h"
#include "trace/modules.h"

namespace gaia::analysis {
namespace {

// Work below this share of a window leaves its figure about right.
constexpr double kNegligibleShare = 0.02;

// By kernel, or by the size of a copy. A launch counts by its blocks, since one kernel may serve
// steps of very different sizes.
std::map<WorkCounts::key_type, double> amounts_of(const Process& process,
                                                  std::span<const OpId> work) {
  std::map<WorkCounts::key_type, double> amounts;
  for (const OpId op : work) {
    for (const TaskId leaf : process.leaves_of(op)) {
      const Task& task = process.tasks[leaf];
      amounts[{task.kernel, task.bytes}] += std::max(task.blocks(), 1.0);
    }
  }
  return amounts;
}

// It waits for all but the last of many like steps.
bool misses_only_a_tail(const Process& process, const Window& window) {
  // Like steps do not all take the same time.
  constexpr double kLargestTimeShare = 2 * kNegligibleShare;
  const std::vector<OpId> outstanding = outstanding_in(process, window);
  if (outstanding.empty()) return true;
  const auto all = amounts_of(process, window.work);
  for (const auto& [work, amount] : amounts_of(process, outstanding)) {
    if (amount > kNegligibleShare * all.at(work)) return false;
  }
  const std::optional<double> all_us = busy_us(process, window.work);
  return !all_us || busy_us(process, outstanding).value_or(0) <= kLargestTimeShare * *all_us;
}

// Work is a benchmark's subject if it is repeated, or was warmed up.
bool looks_like_set_up(const Process& process, std::span<const OpId> ops) {
  Table<TaskId, bool> seen(process.tasks.size());
  OpId next{};
  for (const OpId op : ops) {
    for (; next < op; ++next) seen[process.ops[next].task] = true;
    const bool is_warm = takes_two_buffers(process, op) && process.ran_before(op);
    if (process.runs_kernel(op) && (seen[process.ops[op].task] || is_warm)) return false;
  }
  return true;
}

// A single reading round set-up, or round the whole program, beside a benchmark proper. If its time
// is printed, the device must also show that next to nothing is missing from it.
bool is_casual(const Evidence& evidence) {
  const Process& process = evidence.process;
  const Window& window = evidence.benchmark.first();
  if (evidence.benchmark.windows.size() > 1 || window.kind == WindowKind::nvtx) return false;
  BufferSet touched;
  for (const OpId op : window.work) touched.add(process, op);
  const bool is_printed = window.printed == Printed::yes;
  const bool has_proper =
      std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
        const Window& last = other->last();
        const auto is_fed = [&](OpId op) { return touched.touched_by(process, op); };
        return other != &evidence.benchmark && other->has_work() &&
               !other->first().encloses_others && outstanding_in(process, last).empty() &&
               (!is_printed ||
                (last.start.entry > window.start.entry && std::ranges::any_of(last.work, is_fed)));
      });
  const std::vector<OpId> outstanding = outstanding_in(process, window);
  if (!has_proper || !(window.encloses_others || looks_like_set_up(process, outstanding)))
    return false;
  const std::optional<double> missing_us = busy_us(process, outstanding);
  return !is_printed ||
         (missing_us && *missing_us <= kNegligibleShare * window.reported_us.value_or(0));
}

// Why the early read may be harmless, or null.
const char* doubt_about(const Evidence& evidence, const Window& window) {
  if (evidence.is_claimed) return nullptr;
  if (is_casual(evidence))
    return "This reading is taken once, beside a sound benchmark, so it may only time set-up";
  if (evidence.benchmark.printed() == Printed::yes) return nullptr;
  if (window.reason == Reason::printed_figure)
    return "A figure in the output fits it, but has too few digits to be sure";
  if (window.excuse == Excuse::covered_later)
    return "A later read does follow a sync, so the program may not report this one";
  if (window.excuse == Excuse::covered_by_caller)
    return "A caller times the same work soundly, so the program may not report this one";
  return nullptr;
}

// Each lap's last work is waited for in the next, with no other work between them.
bool are_shifted_laps(const Evidence& evidence) {
  const Process& process = evidence.process;
  const std::span<const Window> windows = evidence.benchmark.windows;
  std::size_t shifted = 0;
  for (std::size_t i = 1; i < windows.size(); ++i) {
    if (windows[i - 1].work.empty()) continue;
    const Sequence done = process.order.completed_at(windows[i - 1].work.back());
    shifted += windows[i].contains(done) &&
                       process.work_before(windows[i].start.entry) == windows[i - 1].work.back()
                   ? 1
                   : 0;
  }
  return 2 * shifted > windows.size();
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

// "profilers/simple.py", where an installed package reads the clock for the user.
std::string packages_file(const Evidence& evidence, const Origin& read) {
  if (!evidence.roles.is_in_package(read.stack)) return "";
  const std::string& file = evidence.symbols.text(evidence.symbols.frames(read.stack).front().file);
  return std::string(trace::path_in_packages(file));
}

// Gives the finding its marks, and says where the wait belongs.
void add_marks_and_fix(const Evidence& evidence, const Escape& whole, Finding& finding) {
  const Window& window = *whole.window;
  const bool is_range = window.kind == WindowKind::nvtx;
  auto [start, stop] = evidence.wording.mark_sites(
      window.start, window.stop, is_range ? "begins the range" : "reads the clock first",
      is_range ? "ends it" : "reads it again");
  const std::string wait = evidence.fixes_for(whole.ops.back()).synchronize;
  const std::string in_package = packages_file(evidence, window.stop);
  finding.roots = {in_package.empty() ? line_key(stop.stack) : in_package};
  const bool has_one_line = line_key(start.stack) == line_key(stop.stack);
  if (is_range) {
    finding.fix = wait + " before the range ends";
  } else if (!in_package.empty()) {
    finding.fix = fmt::format("{} before each read of the clock in {}: subclass or wrap that timer",
                              wait, in_package);
  } else if (evidence.roles.is_library_timer(window.stop.stack)) {
    finding.fix = wait + " at the end of the code that is timed";
  } else {
    finding.fix = fmt::format("{} before the read that stops the clock, at {}", wait,
                              location_text(stop.stack));
  }
  if (has_one_line)
    stop.description = is_range ? "begins and ends the range" : "starts and stops the clock";
  if (!in_package.empty()) stop.description += ", through " + in_package;
  if (!has_one_line) finding.sites.push_back(std::move(start));
  finding.sites.push_back(std::move(stop));
}

// One missing wait lets all of a window's work escape, so all its lines are told of alike.
Finding describe_unsynced_clock(const Evidence& evidence, const Escape& whole) {
  Finding finding{.rule = Rule::unsynced_clock, .count = whole.windows};
  finding.message = escape_text(evidence, whole,
                                whole.window->kind == WindowKind::nvtx
                                    ? "can still be running when the range ends"
                                    : "can still be running when the clock is read");
  add_marks_and_fix(evidence, whole, finding);
  finding.diagram = draw_window(evidence.process, evidence.wording, *whole.window, {});
  return finding;
}

std::string shortfall_text(const Process& process, const Escape& whole) {
  const Window& window = *whole.window;
  if (std::ranges::none_of(window.work, [&](OpId op) {
        return process.runs_kernel(op) && encloses(process, window, op);
      }))
    return "A launch returns before its work has run, so this times only the launching.";
  const std::optional<double> all_us = busy_us(process, window.work);
  const std::optional<double> missing_us = busy_us(process, whole.ops);
  const std::string part = all_us && missing_us
                               ? fmt::format(": {} of the {} that the work takes",
                                             duration_text(*missing_us), duration_text(*all_us))
                               : "";
  return fmt::format("The program waits for some of the window's work, but not for this{}.", part);
}

// One operation for each line: its longest. The line that hides the most time in each window leads.
std::vector<OpId> telling_ops(const Process& process, const Escapes& escapes) {
  const auto time_of = [&](OpId op) {
    double ns = 0;
    for (const DeviceSpan& span : process.spans_of(op))
      ns += static_cast<double>(span.end_ns) - static_cast<double>(span.start_ns);
    return ns;
  };
  std::vector<std::pair<std::tuple<std::size_t, double, std::size_t>, OpId>> lines;
  for (const Escape& escape : escapes.all()) {
    double ns = 0;
    for (const OpId op : escape.ops) ns += time_of(op);
    lines.push_back({{escape.windows, ns, escape.ops.size()},
                     *std::ranges::max_element(escape.ops, {}, time_of)});
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.first; });
  std::vector<OpId> ops;
  ops.reserve(lines.size());
  for (const auto& line : lines) ops.push_back(line.second);
  return ops;
}

// The user's lines between the harness and the launch, which may hold the launch's arguments.
std::vector<Symbols::FrameKey> callee_of(const Evidence& evidence, OpId op) {
  const TimingFunction harness = evidence.harness();
  std::vector<Symbols::FrameKey> lines;
  for (const trace::Frame& frame :
       evidence.roles.from_user(evidence.process.ops[op].origin.stack)) {
    if (!harness.frames().empty() && same_function(frame, harness.frames().front())) break;
    lines.push_back(Symbols::key_of(frame));
  }
  return lines;
}

// The same harness times the same launches with its wait too, and both times are printed.
bool is_second_column(const Evidence& evidence) {
  const Process& process = evidence.process;
  const auto marks_of = [&](const Window& window) {
    return helper_lines(evidence.symbols, window.start.stack, window.stop.stack);
  };
  const auto is_same = [&](OpId left, OpId right) {
    const Task& one = process.task_of(left);
    const Task& other = process.task_of(right);
    return std::tie(one.kernel, one.grid, one.bytes, one.nodes) ==
               std::tie(other.kernel, other.grid, other.bytes, other.nodes) &&
           evidence.survey.line_of(left) == evidence.survey.line_of(right) &&
           callee_of(evidence, left) == callee_of(evidence, right);
  };
  const Window& own = evidence.benchmark.last();
  return !evidence.is_claimed && evidence.benchmark.printed() == Printed::yes &&
         std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
           return other->printed() == Printed::yes && marks_of(other->last()) == marks_of(own) &&
                  2 * other->windows.size() >= evidence.benchmark.windows.size() &&
                  std::ranges::all_of(other->windows,
                                      [&](const Window& window) {
                                        return outstanding_in(process, window).empty();
                                      }) &&
                  std::ranges::equal(own.work, other->last().work, is_same);
         });
}

bool is_polled(const Evidence& evidence, Judgement& judgement) {
  const PolledWait wait = find_polled_wait(evidence.benchmark);
  if (wait.seen == PolledWait::Seen::yes) {
    judgement.decisions.add_work(Reason::polled_memory, evidence.process, wait.signal,
                                 evidence.benchmark.windows.size());
  } else if (wait.seen == PolledWait::Seen::unknown) {
    judgement.causes.push_back(
        {CauseId::unordered_call,
         fmt::format("the host may wait for the work at {} by polling its own memory; a run with "
                     "device times (without --light) settles that",
                     location_text(evidence.wording.work_site(wait.signal).stack))});
  }
  return wait.seen != PolledWait::Seen::no;
}

}  // namespace

void check_unsynced_clock(const Evidence& evidence, Judgement& judgement) {
  const WindowKind kind = evidence.benchmark.kind();
  if (kind != WindowKind::clock && kind != WindowKind::nvtx) return;
  const Process& process = evidence.process;
  Escapes escapes(evidence);
  Escape whole;
  const Window* earliest = nullptr;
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
      whole.add(window, op);
      if (earliest == nullptr) earliest = &window;
    }
  }
  if (earliest == nullptr || is_polled(evidence, judgement)) return;

  const Window& first = *earliest;
  if (is_second_column(evidence)) {
    return judgement.decisions.add({.reason = Reason::printed_beside_sound,
                                    .process = &process,
                                    .call = first.stop,
                                    .start = first.start,
                                    .count = evidence.benchmark.windows.size()});
  }
  std::string explanation =
      are_shifted_laps(evidence)
          ? "Each lap's last work is waited for in the next lap. So the mean of many laps holds, "
            "but no single figure is its own step's."
          : shortfall_text(process, whole);
  if (first.printed == Printed::yes) explanation += " The program prints this time.";
  Severity severity = Severity::warning;
  if (std::ranges::all_of(evidence.benchmark.windows, [&](const Window& window) {
        return misses_only_a_tail(process, window);
      })) {
    explanation =
        "The program waits for all but the last of many like steps, so the time is short by 2% at "
        "most.";
  } else if (const char* const doubt = doubt_about(evidence, first)) {
    explanation += fmt::format(" {}: --claim settles that.", doubt);
    judgement.is_doubted = true;
    if (evidence.benchmark.printed() == Printed::perhaps && !is_casual(evidence)) {
      judgement.causes.push_back(
          {CauseId::unsure_timer,
           fmt::format(
               "a printed figure may be the time of the clock at {}, which is read with work "
               "outstanding; --claim settles that",
               location_text(
                   evidence.wording.mark_sites(first.start, first.stop, "", "").second.stack))});
    }
  } else {
    severity = Severity::error;
  }
  Finding finding = describe_unsynced_clock(evidence, whole);
  finding.severity = severity;
  finding.explanation = explanation;
  for (const OpId op : telling_ops(process, escapes)) {
    std::vector<Site>& sites = judgement.findings.emplace_back(finding).sites;
    sites.insert(sites.begin(), evidence.wording.work_site(op));
  }
}

}  // namespace gaia::analysis
