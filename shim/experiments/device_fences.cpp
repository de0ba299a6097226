#include "shim/experiments/device_fences.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <vector>

#include "shim/experiments/own_calls.h"
#include "shim/os/driver.h"
#include "shim/record/plan.h"

namespace gaia::shim::device_fences {
namespace {

using trace::Fingerprint;
using trace::Handle;

constinit DriverFunction<CUstream, unsigned*> stream_flags("cuStreamGetFlags");

// Start marks that no stop follows, as in a warm-up, must not pile up.
constexpr std::size_t kMostOpenWindows = 256;

// The streams and events that the program's own waits have ordered behind some point.
class Followers {
 public:
  explicit Followers(Place origin) : places_{origin} {}

  [[nodiscard]] bool include(Place place) const {
    return std::ranges::find(places_, place) != places_.end();
  }
  void add(Place place) {
    if (!include(place)) places_.push_back(place);
  }
  void forget(Place place) { std::erase(places_, place); }
  void see_record(Place event, Place stream) { include(stream) ? add(event) : forget(event); }
  void see_wait(Place stream, Place event) {
    if (include(event)) add(stream);
  }

 private:
  std::vector<Place> places_;
};

// The latest own work of one stream.
struct Tail {
  Place stream;
  Followers followers;
  CUevent reached = nullptr;  // recorded early, where the stop mark's thread cannot name the stream
};

struct OpenWindow {
  const trace::WindowPlan* plan;  // null for gate's
  Place stream;                   // none once it is destroyed
  Handle context;
  std::uint32_t thread;
  CUevent start;
  Followers followers;
  std::vector<Tail> tails;

  [[nodiscard]] bool owns(Fingerprint work) const {
    return plan == nullptr || std::ranges::binary_search(plan->work, work);
  }
  [[nodiscard]] bool stops_at(Fingerprint record) const {
    return plan != nullptr && plan->stop == record;
  }
  void for_all_followers(auto&& visit) {
    visit(followers);
    for (Tail& tail : tails) visit(tail.followers);
  }
};

struct State {
  std::mutex mutex;
  std::vector<OpenWindow> windows;  // oldest first
  bool has_branched = false;
};

State& state() { return process_local<State>(); }

// The legacy stream and its context's blocking streams are ordered without any call.
bool is_ordered_implicitly(Place one, Place other, bool same_context) {
  if (other.handle == trace::kLegacyStream) std::swap(one, other);
  unsigned flags = 0;
  return same_context && one.handle == trace::kLegacyStream && other.handle != 0 &&
         stream_flags(object_of<CUstream>(other.handle), &flags) == CUDA_SUCCESS &&
         (flags & CU_STREAM_NON_BLOCKING) == 0;
}

void record_early(OwnCalls& calls, Tail& tail) {
  if (may_be_capturing(tail.stream.handle)) return;
  if (tail.reached == nullptr) calls.create_event(tail.reached);
  calls.record(tail.reached, tail.stream.handle);
}

void join(OwnCalls& calls, OpenWindow& window, Place stop) {
  for (Tail& tail : window.tails) {
    if (tail.followers.include(stop)) continue;
    if (tail.reached == nullptr) {
      if (calls.context() != window.context) continue;
      if (is_ordered_implicitly(stop, tail.stream, true)) continue;
      record_early(calls, tail);
    }
    if (tail.reached != nullptr) calls.wait(stop.handle, tail.reached);
  }
}

void close(Recorder& recorder, std::vector<OpenWindow>::iterator window) {
  for (const Tail& tail : window->tails) {
    if (tail.reached != nullptr) {
      OwnCalls(recorder, OwnCalls::Purpose::fence).destroy_event(tail.reached);
    }
  }
  state().windows.erase(window);
}

void close_all(Recorder& recorder, auto&& is_over) {
  std::vector<OpenWindow>& windows = state().windows;
  for (std::size_t i = windows.size(); i-- > 0;) {
    if (is_over(windows[i])) close(recorder, windows.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

// A harness with a pair of events for each stream or thread has several windows open at once.
bool is_stopped_by(const OpenWindow& window, Fingerprint record, Place stream,
                   std::uint32_t thread) {
  const auto is_own = [&](const OpenWindow& other) {
    return other.plan == window.plan && other.stream == stream && other.thread == thread;
  };
  return window.stops_at(record) &&
         (is_own(window) || std::ranges::none_of(state().windows, is_own));
}

Fingerprint current_fingerprint(Recorder& recorder) {
  return recorder.stacks.fingerprint(recorder.stacks.capture(recorder));
}

}  // namespace

void before_work(Recorder& recorder, Handle stream) {
  const std::lock_guard lock(state().mutex);
  if (state().windows.empty()) return;
  OwnCalls calls(recorder, OwnCalls::Purpose::fence);
  const Place place = Place::of_stream(stream, calls.context(), recorder);
  std::optional<Fingerprint> work;
  for (OpenWindow& window : state().windows) {
    if (window.followers.include(place) || may_be_capturing(stream)) continue;
    if (!is_ordered_implicitly(window.stream, place, window.context == calls.context())) {
      if (!work && window.plan != nullptr) work = current_fingerprint(recorder);
      if (!window.owns(work.value_or(0))) continue;
      calls.wait(stream, window.start);
    }
    window.followers.add(place);
  }
}

void before_record(Recorder& recorder, Handle stream) {
  const std::lock_guard lock(state().mutex);
  if (state().windows.empty()) return;
  OwnCalls calls(recorder, OwnCalls::Purpose::fence);
  const Place place = Place::of_stream(stream, calls.context(), recorder);
  std::optional<Fingerprint> record;
  for (OpenWindow& window : state().windows) {
    const auto is_joined = [&](const Tail& tail) { return tail.followers.include(place); };
    if (window.plan == nullptr || std::ranges::all_of(window.tails, is_joined)) continue;
    if (!record) record = current_fingerprint(recorder);
    if (is_stopped_by(window, *record, place, recorder.thread) && !may_be_capturing(stream)) {
      join(calls, window, place);
    }
  }
}

void before_stream_destroy(Recorder& recorder, Handle stream) {
  const std::lock_guard lock(state().mutex);
  OwnCalls calls(recorder, OwnCalls::Purpose::fence);
  for (OpenWindow& window : state().windows) {
    for (Tail& tail : window.tails) {
      if (tail.stream != Place{stream}) continue;
      if (!tail.followers.include(window.stream)) record_early(calls, tail);
    }
    std::erase_if(window.tails, [&](const Tail& tail) {
      return tail.stream == Place{stream} && tail.reached == nullptr;
    });
    for (Tail& tail : window.tails) {
      if (tail.stream == Place{stream}) tail.stream = {};
    }
    if (window.stream == Place{stream}) window.stream = {};
  }
}

void after_work(Recorder& recorder, const trace::CallHeader& call, Handle stream) {
  const std::lock_guard lock(state().mutex);
  const Place place = Place::of_stream(stream, call.context, recorder);
  for (OpenWindow& window : state().windows) {
    state().has_branched |= place != window.stream;
    // Work on a stream that does not follow the start is captured, or someone else's.
    if (!window.followers.include(place) || !window.owns(recorder.stacks.fingerprint(call.stack))) {
      continue;
    }
    auto tail = std::ranges::find(window.tails, place, &Tail::stream);
    if (tail == window.tails.end()) tail = window.tails.insert(tail, {place, Followers(place)});
    tail->followers = Followers(place);
    if (call.context != window.context || (place.thread != 0 && place.thread != window.thread)) {
      OwnCalls calls(recorder, OwnCalls::Purpose::fence);
      record_early(calls, *tail);
    }
  }
}

void after(Recorder& recorder, const trace::CallHeader& call, const trace::EventRecord& record) {
  const std::lock_guard lock(state().mutex);
  std::vector<OpenWindow>& windows = state().windows;
  const Place stream = Place::of_stream(record.stream, call.context, recorder);
  const Fingerprint site = recorder.stacks.fingerprint(call.stack);
  auto* const event = object_of<CUevent>(record.event);

  std::vector<const OpenWindow*> over;
  for (OpenWindow& window : windows) {
    window.for_all_followers([&](Followers& each) { each.see_record({record.event}, stream); });
    if (window.start == event || is_stopped_by(window, site, stream, recorder.thread)) {
      over.push_back(&window);
    }
  }
  close_all(recorder, [&](const OpenWindow& window) { return std::erase(over, &window) > 0; });

  for (const trace::WindowPlan& planned : plan().windows) {
    if (planned.start != site || may_be_capturing(record.stream)) {
      continue;
    }
    close_all(recorder, [&](const OpenWindow& window) {
      return window.plan == &planned && window.stream == stream && window.thread == recorder.thread;
    });
    if (windows.size() == kMostOpenWindows) close(recorder, windows.begin());
    windows.push_back({&planned, stream, call.context, recorder.thread, event, Followers(stream)});
    windows.back().followers.add({record.event});
  }
}

void after(Recorder& recorder, const trace::CallHeader& call, const trace::EventWait& wait) {
  const std::lock_guard lock(state().mutex);
  const Place stream = Place::of_stream(wait.stream, call.context, recorder);
  for (OpenWindow& window : state().windows) {
    window.for_all_followers([&](Followers& each) { each.see_wait(stream, {wait.event}); });
  }
}

void after(Recorder& recorder, const trace::CallHeader& /*call*/, const trace::Destroy& destroy) {
  const std::lock_guard lock(state().mutex);
  if (destroy.kind == trace::ObjectKind::context ||
      destroy.kind == trace::ObjectKind::primary_context) {
    return state().windows.clear();  // its events have gone with it
  }
  close_all(recorder,
            [&](const OpenWindow& window) { return handle_of(window.start) == destroy.handle; });
  for (OpenWindow& window : state().windows) {
    window.for_all_followers([&](Followers& each) { each.forget({destroy.handle}); });
  }
}

void after(Recorder& /*recorder*/, const trace::CallHeader& /*call*/,
           const trace::GraphLaunch& /*launch*/) {
  const std::lock_guard lock(state().mutex);
  state().has_branched = true;
}

bool has_branched() {
  const std::lock_guard lock(state().mutex);
  return state().has_branched;
}

void open_gate_window(Recorder& recorder, Handle stream, CUevent start) {
  const std::lock_guard lock(state().mutex);
  const Handle context = OwnCalls(recorder, OwnCalls::Purpose::fence).context();
  const Place place = Place::of_stream(stream, context, recorder);
  state().windows.push_back({nullptr, place, context, recorder.thread, start, Followers(place)});
}

void close_gate_window(Recorder& recorder, Handle stream) {
  const std::lock_guard lock(state().mutex);
  OwnCalls calls(recorder, OwnCalls::Purpose::fence);
  for (OpenWindow& window : state().windows) {
    join(calls, window, Place::of_stream(stream, calls.context(), recorder));
  }
  close_all(recorder, [](const OpenWindow& /*window*/) { return true; });
}

}  // namespace gaia::shim::device_fences
