#include "analysis/checks/escapes.h"

#include <fmt/core.h>

#include <set>

namespace gaia::analysis {
namespace {

// Tests the ends of the chains that lead to `op`, its own lane's first.
bool any_lane_before(const Order& order, OpId op, OpId since,
                     const std::function<bool(OpId)>& test) {
  return test(order.previous_in_lane(op)) || order.any_in_frontier(op, since, test);
}

}  // namespace

void Escape::add(const Window& in, OpId op) {
  if (std::exchange(window, &in) != &in) {
    ++windows;
    ops.clear();
  }
  ops.push_back(op);
}

Symbols::FrameKey Escapes::line_of(OpId op) {
  const std::optional<BackwardCall> call = backward_calls_.behind(op);
  return call && !call->frames.empty() ? Symbols::key_of(call->frames.front())
                                       : evidence_.survey.line_of(op);
}

void Escapes::add(const Window& window, OpId op) {
  const auto [slot, is_new] = by_line_.try_emplace(line_of(op), escapes_.size());
  if (is_new) escapes_.emplace_back();
  escapes_[slot->second].add(window, op);
}

std::vector<Escape> Escapes::all() const {
  std::vector<Escape> sorted = escapes_;
  std::ranges::stable_sort(sorted, std::greater(), &Escape::windows);
  return sorted;
}

std::string escape_text(const Evidence& evidence, const Escape& escape, std::string_view what) {
  const Wording& wording = evidence.wording;
  std::set<StreamId> streams;
  for (const OpId op : escape.ops) streams.insert(evidence.process.ops[op].stream);
  return fmt::format(
      "{} on {} {} ({} of {})", wording.work(escape.ops),
      streams.size() == 1 ? wording.stream(*streams.begin()) : counted(streams.size(), "stream"),
      what, escape.windows, counted(evidence.benchmark.windows.size(), "window"));
}

Finding describe_escape(const Evidence& evidence, const Escape& escape, Rule rule,
                        Severity severity, std::string_view what) {
  const Process& process = evidence.process;
  const Wording& wording = evidence.wording;
  const StreamId stream = process.ops[escape.ops.front()].stream;

  Finding finding{.rule = rule, .severity = severity, .count = escape.windows};
  finding.message = escape_text(evidence, escape, what);
  finding.sites.push_back(wording.work_site(escape.ops.front()));
  finding.roots = {line_key(finding.sites.front().stack),
                   fmt::format("{} of {}", wording.stream(stream), process.identity.pid)};
  if (const std::optional<Origin>& created = process.streams[stream].created) {
    finding.sites.push_back(wording.site(*created, "creates " + wording.stream(stream)));
  }
  return finding;
}

bool is_explained(const Evidence& evidence, const Judgement& judgement, OpId op) {
  return evidence.process.ops[op].origin.thread != evidence.benchmark.first().start.thread &&
         judgement.has_error(Rule::thread_escape);
}

bool any_outstanding_before(const Process& process, OpId op,
                            const std::function<bool(OpId)>& test) {
  const Order& order = process.order;
  const auto outstanding = [&](OpId other) {
    return other != kNoOp && order.completed_at(other) >= process.ops[op].origin.entry;
  };
  const auto test_its_work = [&](OpId end) {
    while (outstanding(end) && !process.does_work(end)) end = order.previous_in_lane(end);
    return outstanding(end) && test(end);
  };
  return any_lane_before(order, op, op, std::ref(test_its_work));
}

std::vector<OpId> outstanding_work_before(const Process& process, OpId op) {
  std::vector<OpId> work;
  any_outstanding_before(process, op, [&](OpId earlier) {
    work.push_back(earlier);
    return false;
  });
  std::ranges::sort(work);
  return work;
}

OpId blind_wait_before(const Process& process, const Window& window, OpId op) {
  const Order& order = process.order;
  if (!process.has_blind_waits) return kNoOp;
  OpId found = kNoOp;
  any_lane_before(order, op, window.start_op, [&](OpId end) {
    for (; end != kNoOp && !order.before(end, window.start_op); end = order.previous_in_lane(end)) {
      if (process.ops[end].kind != OpKind::blind_wait) continue;
      found = end;
      return true;
    }
    return false;
  });
  return found;
}

void report_blind_wait(const Evidence& evidence, OpId wait, Judgement& judgement) {
  if (!judgement.causes.empty()) return;
  const Origin& origin = evidence.process.ops[wait].origin;
  judgement.causes.push_back(
      {CauseId::unordered_call,
       fmt::format("whether the work lies in its window depends on {} at {}, which waits for "
                   "something that the trace cannot see",
                   evidence.roles.call_name(origin.stack, origin.api),
                   location_text(evidence.wording.site(origin, "").stack))});
}

}  // namespace gaia::analysis
