// What happens only once, inside a window that is reported.
#include <fmt/core.h>

#include "analysis/fairness/fairness.h"

namespace gaia::analysis {
namespace {

constexpr double kLeastSetUpUs = 500;
constexpr double kLeastSetUpShare = 0.5;

// From the previous submission to the end of this one: a compiler runs before it, the loader in it.
double host_time_of(const Process& process, const Origin& previous, const Origin& call) {
  const auto* const stall = std::ranges::lower_bound(process.stalls, call.entry, {}, &Stall::entry);
  const bool stalls = stall != process.stalls.end() && stall->entry == call.entry;
  double waited_ns = 0;
  for (const auto* wait = stall;
       wait != process.stalls.begin() && (--wait)->entry >= previous.entry;)
    waited_ns += static_cast<double>(wait->duration_ns);
  return microseconds_between(previous, call) +
         ((stalls ? static_cast<double>(stall->duration_ns) : 0) - waited_ns) / 1000;
}

}  // namespace

std::optional<Finding> check_timed_set_up(const TypicalWindow& typical) {
  const auto& [evidence, window, reported_us, process] = typical;
  double set_up_us = 0;
  double longest_us = 0;
  std::string what;
  Site site;
  const Origin* previous = &window.start;
  auto capture = std::ranges::lower_bound(process.captures, window.start.entry, {},
                                          [](const Capture& each) { return each.begin.entry; });
  for (const OpId op : window.work) {
    const Origin& origin = process.ops[op].origin;
    const Origin& before = *std::exchange(previous, &origin);
    const Capture* captured = nullptr;
    for (; capture != process.captures.end() && capture->begin.entry < origin.entry; ++capture)
      captured = &*capture;
    const bool makes_context = op == window.work.front() && window.begins_before_cuda();
    if (captured == nullptr && !makes_context &&
        (!process.runs_kernel(op) || process.ran_before(op)))
      continue;
    const double us = host_time_of(process, before, origin);
    set_up_us += us;
    if (us <= longest_us) continue;
    longest_us = us;
    site = captured != nullptr ? evidence.wording.site(captured->begin, "begins the capture")
                               : evidence.wording.work_site(op);
    if (captured != nullptr) {
      what = "captures a graph";
    } else {
      what = makes_context ? "creates the CUDA context"
                           : "holds a kernel's first launch, which loads or compiles it";
    }
  }
  // Behind a backlog, events do not see the host.
  set_up_us = std::min(set_up_us, reported_us - busy_us(process, window.work).value_or(0));
  if (longest_us < kLeastSetUpUs ||
      set_up_us < std::max(kLeastSetUpUs, kLeastSetUpShare * reported_us))
    return std::nullopt;
  return Finding{
      .rule = Rule::timed_set_up,
      .message = fmt::format("the window {}: up to {}", what, typical.share_text(set_up_us)),
      .explanation = "That happens only once, so any rival that is timed later looks faster.",
      .fix = "run the same work once, at the same size, before the timer starts",
      .sites = {std::move(site)}};
}

}  // namespace gaia::analysis
