#include "shim/experiments/host_fences.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <set>

#include "shim/experiments/own_calls.h"
#include "shim/experiments/probes.h"
#include "shim/record/plan.h"

namespace gaia::shim::host_fences {
namespace {

struct State {
  std::mutex mutex;
  std::set<trace::Handle> busy_contexts;  // given work since they were last waited for
  std::multiset<trace::Handle> capturing;
};

State& state() { return process_local<State>(); }

// Nothing during a capture, which waiting for its context would break.
std::optional<std::set<trace::Handle>> take_busy_contexts() {
  const std::lock_guard lock(state().mutex);
  if (!state().capturing.empty()) return std::nullopt;
  return std::exchange(state().busy_contexts, {});
}

}  // namespace

bool before_mark(Recorder& recorder) {
  probes::at_host_mark(recorder);
  if (plan().host_stops.empty()) return false;
  const trace::Fingerprint site = recorder.stacks.fingerprint(recorder.stacks.capture(recorder));
  const bool stops = std::ranges::binary_search(plan().host_stops, site);
  if (!stops && !std::ranges::binary_search(plan().host_starts, site)) return false;
  const auto contexts = take_busy_contexts();
  if (!contexts) return false;
  OwnCalls calls(recorder, OwnCalls::Purpose::fence);
  for (const trace::Handle context : *contexts) calls.synchronize(context);
  // With nothing left to wait for, and outside the window, this measures what a wait costs.
  if (!stops && calls.context() != 0) calls.synchronize(calls.context());
  return true;
}

void after_work(const trace::CallHeader& call) {
  const std::lock_guard lock(state().mutex);
  if (call.context != 0) state().busy_contexts.insert(call.context);
}

void after(const trace::Synchronize& sync) {
  const std::lock_guard lock(state().mutex);
  if (sync.kind == trace::ObjectKind::context) state().busy_contexts.erase(sync.handle);
}

void after(const trace::Destroy& destroy) {
  const std::lock_guard lock(state().mutex);
  if (destroy.kind == trace::ObjectKind::context) state().busy_contexts.erase(destroy.handle);
  if (destroy.kind == trace::ObjectKind::primary_context) state().busy_contexts.clear();
}

void after(const trace::CaptureBegin& begin) {
  const std::lock_guard lock(state().mutex);
  state().capturing.insert(begin.stream);
}

void after(const trace::CaptureEnd& end) {
  const std::lock_guard lock(state().mutex);
  if (const auto found = state().capturing.find(end.stream); found != state().capturing.end()) {
    state().capturing.erase(found);
  }
}

}  // namespace gaia::shim::host_fences
