#include "tests/unit/random_program.h"

#include <array>
#include <random>

namespace gaia::test {
namespace {

using namespace trace;

// Few objects, so that calls keep meeting on them.
constexpr std::uint32_t kSteps = 60;
constexpr std::uint32_t kThreads = 3;
constexpr std::uint32_t kStreams = 5;
constexpr std::uint32_t kEvents = 5;
constexpr std::uint32_t kGraphs = 2;

constexpr Handle kFirstContext = 100;
constexpr Handle kFirstStream = 200;
constexpr Handle kFirstEvent = 300;
constexpr Handle kCaptureEvent = 399;
constexpr Handle kFirstGraph = 400;
constexpr Address kBuffer = 0x1000;
constexpr Address kFirstCounter = 0x2000;
constexpr Address kHostFlag = 0x3000;
constexpr std::uint32_t kNotReady = 600;

// Each draw is a statement of its own or an item in braces, whose order the language fixes.
class Generator {
 public:
  Generator(std::uint32_t seed, Overlaps overlaps) : random_(seed), overlaps_(overlaps) {}

  CallList run() && {
    program_.launch_blocking = one_in(10);
    contexts_ = 1 + below(3);
    for (std::uint32_t i = 0; i < contexts_; ++i) create_context(i);
    for (std::uint32_t i = 0; i < kStreams; ++i) create_stream(i, any_context());
    for (std::uint32_t i = 0; i < kEvents; ++i) emit(EventCreate{kFirstEvent + i});
    for (std::uint32_t i = 0; i < kGraphs; ++i) instantiate(kFirstGraph + i);
    for (std::uint32_t i = 0; i < kSteps; ++i) step();
    return std::move(program_);
  }

 private:
  // The standard's distributions differ between libraries, and its engines do not.
  std::uint32_t below(std::uint64_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool one_in(std::uint32_t chances) { return below(chances) == 0; }

  Handle any_context() { return kFirstContext + below(contexts_); }
  Handle any_event() { return kFirstEvent + below(kEvents); }
  Handle default_stream() { return one_in(2) ? kLegacyStream : kPerThreadStream; }
  Handle any_stream() { return one_in(3) ? default_stream() : kFirstStream + below(kStreams); }
  Memory any_memory() { return one_in(2) ? Memory::device : static_cast<Memory>(below(4)); }

  CallHeader& emit(Action action) {
    const CallHeader header{.entry = next_, .span = 1, .thread = thread_, .context = context_};
    next_ += 2;
    return program_.calls.emplace_back(Call{header, std::move(action)}).header;
  }

  void step() {
    using Step = void (Generator::*)();
    static constexpr auto kWeightedSteps = std::to_array<std::pair<Step, std::uint32_t>>({
        {&Generator::launch, 12},
        {&Generator::record, 7},
        {&Generator::wait, 7},
        {&Generator::sync, 4},
        {&Generator::overlap, 3},
        {&Generator::copy, 3},
        {&Generator::launch_graph, 3},
        {&Generator::use_value, 3},
        {&Generator::recreate, 3},
        {&Generator::host_function, 2},
        {&Generator::fill, 1},
        {&Generator::allocate_and_free, 1},
        {&Generator::wait_before_write, 1},
        {&Generator::capture, 1},
        {&Generator::fail, 1},
    });
    thread_ = 1 + below(kThreads);
    if (one_in(3)) context_ = any_context();
    std::vector<Step> urn;
    for (const auto& [kind, weight] : kWeightedSteps) urn.insert(urn.end(), weight, kind);
    (this->*urn[below(urn.size())])();
  }

  void launch() { emit(Launch{any_stream()}); }
  void record() { emit(EventRecord{any_stream(), any_event()}); }
  void wait() { emit(EventWait{any_stream(), any_event()}); }

  void sync() {
    if (one_in(5)) {
      emit(Synchronize{ObjectKind::context, context_});
    } else if (one_in(3)) {
      emit(Synchronize{ObjectKind::event, any_event()});
    } else {
      emit(Synchronize{ObjectKind::stream, any_stream()});
    }
  }

  // A sync and another thread's launch or sync: either may enter first, and either return first.
  void overlap() {
    if (overlaps_ == Overlaps::none) return sync();
    const bool sync_first = one_in(2);
    const auto other_call = [&] { one_in(4) ? sync() : launch(); };
    sync_first ? sync() : other_call();
    thread_ = thread_ % kThreads + 1;
    sync_first ? other_call() : sync();
    CallHeader& first = program_.calls.end()[-2].header;
    CallHeader& second = program_.calls.back().header;
    const bool nested = one_in(2);
    second.entry = first.entry + 1;
    first.span = nested ? 3 : 2;
    second.span = nested ? 1 : 2;
  }

  void fail() {
    one_in(2) ? sync() : launch();
    program_.calls.back().header.result = kNotReady;
  }

  void copy() {
    const bool async = !one_in(3);
    emit(Copy{.stream = async ? any_stream() : default_stream(),
              .bytes = 8,
              .to_memory = any_memory(),
              .from_memory = any_memory(),
              .async = async});
  }

  void fill() {
    const bool async = one_in(2);
    emit(Fill{.stream = async ? any_stream() : default_stream(),
              .bytes = 8,
              .memory = one_in(3) ? Memory::pinned : Memory::device,
              .async = async});
  }

  void allocate_and_free() {
    const bool stream_ordered = one_in(2);
    emit(Allocate{.address = kBuffer, .bytes = 8, .stream = stream_ordered ? any_stream() : 0});
    launch();
    emit(Free{kBuffer, stream_ordered ? any_stream() : 0, !stream_ordered});
  }

  void host_function() {
    if (pending_function_ == 0) {
      pending_function_ = next_;
      emit(HostFunction{any_stream(), pending_function_});
    } else {
      thread_ = kThreads + 1;  // the driver's own
      emit(HostFunctionRan{std::exchange(pending_function_, 0)});
    }
  }

  // The counters only rise, so a wait that was once satisfied stays so.
  void use_value() {
    const std::uint32_t counter = below(counters_.size());
    const Address address = kFirstCounter + 8 * counter;
    std::uint64_t& value = counters_[counter];
    if (value == 0 || one_in(2)) {
      emit(ValueWrite{any_stream(), address, ++value});
    } else if (one_in(5)) {
      emit(ValueWait{any_stream(), kHostFlag, 1, Comparison::equal});
    } else if (one_in(3)) {
      emit(ValueWait{any_stream(), address, value, Comparison::equal});
    } else {
      emit(ValueWait{any_stream(), address, 1 + below(value), Comparison::at_least});
    }
  }

  void wait_before_write() {
    const std::size_t calls = program_.calls.size();
    emit(ValueWait{any_stream(), kFirstCounter, counters_[0] + 1, Comparison::at_least});
    launch();
    launch();
    if (one_in(2)) sync();
    emit(ValueWrite{any_stream(), kFirstCounter, counters_[0] + 1});
    if (OrderOracle(program_).deadlocks()) {
      program_.calls.resize(calls);
    } else {
      ++counters_[0];
    }
  }

  // Forks into a second stream and joins it again, while a third does real work.
  void capture() {
    const std::uint32_t first = below(kStreams);
    const Handle origin = kFirstStream + first;
    const Handle forked = kFirstStream + (first + 1) % kStreams;
    emit(EventCreate{kCaptureEvent});
    emit(CaptureBegin{origin});
    emit(Launch{origin});
    emit(Launch{forked});
    emit(EventRecord{origin, kCaptureEvent});
    emit(EventWait{forked, kCaptureEvent});
    emit(Fill{.stream = forked, .bytes = 8, .async = true});
    emit(Launch{kFirstStream + (first + 2) % kStreams});
    emit(EventRecord{forked, kCaptureEvent});
    emit(EventWait{origin, kCaptureEvent});
    emit(CaptureEnd{origin, next_});
    emit(Destroy{ObjectKind::event, kCaptureEvent});
  }

  void launch_graph() { emit(GraphLaunch{any_stream(), kFirstGraph + below(kGraphs)}); }

  // No two nodes share an event: CUDA does not say which record a wait would then take.
  void instantiate(Handle executable) {
    const bool with_events = one_in(2);
    const std::uint32_t first_event = below(kEvents);
    GraphInstantiate graph{.executable = executable};
    graph.nodes.resize(1 + below(kEvents));
    for (std::uint32_t i = 0; i < graph.nodes.size(); ++i) {
      GraphNode& node = graph.nodes[i];
      const Handle event = kFirstEvent + (first_event + i) % kEvents;
      if (!with_events || one_in(2)) {
        node.action = Launch{};
      } else if (one_in(2)) {
        node.action = EventRecord{.event = event};
      } else {
        node.action = EventWait{.event = event};
      }
      for (std::uint32_t earlier = 0; earlier < i; ++earlier) {
        if (one_in(3)) node.after.push_back(earlier);
      }
    }
    emit(std::move(graph));
  }

  // Two devices. The third context shares the first one's.
  void create_context(std::uint32_t index) {
    emit(ContextCreate{kFirstContext + index, static_cast<std::int32_t>(index % 2),
                       index < 2 ? ContextKind::primary : ContextKind::created});
  }

  void create_stream(std::uint32_t index, Handle owner) {
    context_ = owners_[index] = owner;
    emit(StreamCreate{kFirstStream + index, one_in(2), -static_cast<std::int32_t>(below(3))});
  }

  // Destroys an object, and gives its handle to a new one.
  void recreate() {
    if (contexts_ == 3 && one_in(4)) {
      const Handle context = context_ = kFirstContext + 2;
      emit(Synchronize{ObjectKind::context, context});
      emit(Destroy{ObjectKind::context, context});
      create_context(2);
      for (std::uint32_t i = 0; i < kStreams; ++i) {
        if (owners_[i] == context) create_stream(i, context);
      }
    } else if (one_in(4)) {
      const Handle executable = kFirstGraph + below(kGraphs);
      emit(Destroy{ObjectKind::executable, executable});
      instantiate(executable);
    } else if (one_in(2)) {
      const Handle event = any_event();
      emit(Destroy{ObjectKind::event, event});
      emit(EventCreate{event});
    } else {
      const std::uint32_t index = below(kStreams);
      emit(Destroy{ObjectKind::stream, kFirstStream + index});
      create_stream(index, any_context());
    }
  }

  std::mt19937 random_;
  Overlaps overlaps_;
  CallList program_;
  std::uint64_t next_ = 1;
  std::uint32_t thread_ = 1;
  std::uint32_t contexts_ = 1;
  Handle context_ = kFirstContext;
  std::array<Handle, kStreams> owners_{};
  std::array<std::uint64_t, 2> counters_{};
  std::uint64_t pending_function_ = 0;
};

}  // namespace

CallList random_program(std::uint32_t seed, Overlaps overlaps) {
  return Generator(seed, overlaps).run();
}

}  // namespace gaia::test
