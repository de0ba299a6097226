#include "analysis/inference/autograd.h"

#include "analysis/inference/windows.h"

namespace gaia::analysis {
namespace {

using UserFrames = std::span<const trace::Frame>;

// The outer calls that both share, and then the line of `own` at which one function parts them.
UserFrames up_to_parting(UserFrames own, UserFrames other) {
  const auto [left, right] =
      std::mismatch(own.rbegin(), own.rend(), other.rbegin(), other.rend(), same_line);
  auto depth = static_cast<std::size_t>(left - own.rbegin());
  if (left != own.rend() && right != other.rend() && same_function(*left, *right)) ++depth;
  return own.last(depth);
}

bool stands_above(UserFrames upper, UserFrames lower) {
  const UserFrames one = up_to_parting(upper, lower);
  return !one.empty() && one.front().line < up_to_parting(lower, upper).front().line;
}

// The calls on either side of a place in the order of submission.
struct Neighbours {
  const Origin* before = nullptr;
  const Origin* after = nullptr;

  // `calls` are in order, and those from `place` onwards come after it.
  void look_in(const auto& calls, std::size_t place, const auto& counts) {
    const auto origin_at = [&](std::size_t i) { return &calls.begin()[i].origin; };
    for (std::size_t i = place; i-- > 0;) {
      if (before != nullptr && origin_at(i)->entry < before->entry) break;
      if (counts(*origin_at(i))) before = origin_at(i);
    }
    for (std::size_t i = place; i < calls.size(); ++i) {
      if (after != nullptr && origin_at(i)->entry > after->entry) break;
      if (counts(*origin_at(i))) after = origin_at(i);
    }
  }
};

}  // namespace

bool is_autograds(const CodeRoles& roles, const Thread& thread) {
  return thread.spawned && roles.is_autograd(thread.spawned->stack);
}

bool BackwardCalls::lacks_line(const Origin& work) const {
  if (!is_autograds(roles_, process_.threads[work.thread])) return false;
  const UserFrames own = roles_.from_user(work.stack);
  return own.empty() || own.front().line == 0 || !roles_.is_user(own.front());
}

std::optional<BackwardCall> BackwardCalls::behind(OpId op) {
  const Origin& work = process_.ops[op].origin;
  if (!lacks_line(work)) return std::nullopt;
  if (work.entry < known_from_ || work.entry >= known_until_) known_ = find(op);
  return known_;
}

std::optional<BackwardCall> BackwardCalls::find(OpId op) {
  const Origin& work = process_.ops[op].origin;
  // The first backward pass of a process starts autograd's threads.
  const Origin first_call = process_.threads[work.thread].spawned.value_or(Origin{});
  const auto may_call = [&](const Origin& call) {
    return !is_autograds(roles_, process_.threads[call.thread]) &&
           (call.thread == first_call.thread || roles_.begins_backward(call.stack));
  };
  Neighbours calls;
  calls.look_in(process_.ops, number_of(op), may_call);
  const auto* const read =
      std::ranges::lower_bound(process_.clock_reads, work.entry, {},
                               [](const ClockRead& each) { return each.origin.entry; });
  calls.look_in(process_.clock_reads, static_cast<std::size_t>(read - process_.clock_reads.begin()),
                may_call);
  known_from_ = calls.before != nullptr ? calls.before->entry : 0;
  known_until_ = calls.after != nullptr ? calls.after->entry : kNever;

  const UserFrames first = roles_.from_user(first_call.stack);
  if (calls.before == nullptr || calls.before->entry < first_call.entry)
    return BackwardCall{first, true};
  // A scalar's pass begins by filling its gradient with ones.
  const UserFrames before = roles_.from_user(calls.before->stack);
  if (roles_.begins_backward(calls.before->stack)) return BackwardCall{before, true};

  // A pass that is given its gradient makes no call. It is the first one again, if the program has
  // gone past that line meanwhile, perhaps on its way round a loop.
  const UserFrames after = calls.after != nullptr ? roles_.from_user(calls.after->stack) : before;
  if (stands_above(before, first) && (stands_above(first, after) || !stands_above(before, after)))
    return BackwardCall{first, true};
  const UserFrames shared = up_to_parting(before, after);
  return BackwardCall{shared.empty() ? before : shared, false};
}

}  // namespace gaia::analysis
