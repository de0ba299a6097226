// Matching what the device ran to the calls that submitted it.
#include "tests/support/catch.h"
#include "tests/unit/trace_builder.h"

namespace gaia::test {
namespace {

using trace::Activity;
using trace::Handle;
using Durations = std::vector<std::vector<std::int64_t>>;

// For each piece of work in order of submission, the durations that were matched to it.
Durations matched_durations(const TraceBuilder& program) {
  const analysis::Model model = program.model();
  const analysis::Process& process = model.runs[0].processes[0];
  Durations durations;
  for (analysis::OpId op{}; op < process.ops.next_id(); ++op) {
    if (!process.does_work(op)) continue;
    std::vector<std::int64_t>& own = durations.emplace_back();
    for (const analysis::DeviceSpan& span : process.spans_of(op)) {
      own.push_back(span.end_ns - span.start_ns);
    }
  }
  return durations;
}

TEST_CASE("equal launches are matched in order, however the records arrive", "[activity]") {
  TraceBuilder program;
  for (int i = 0; i < 3; ++i) program.launch(kTimed, "conv");
  const std::vector ran{program.ran("conv", 10), program.ran("conv", 20), program.ran("conv", 30)};
  for (const int i : {2, 0, 1}) program.add(ran[i]);
  CHECK(matched_durations(program) == Durations{{10}, {20}, {30}});
}

TEST_CASE("a record needs its call's kind, name and grid", "[activity]") {
  TraceBuilder program;
  program.launch(kTimed, "conv");
  Activity activity = program.ran("conv", 10);
  SECTION("kind") { activity.kind = trace::ActivityKind::fill; }
  SECTION("name") { activity.kernel = program.text("pool"); }
  SECTION("grid") { activity.grid[1] = 2; }
  program.add(activity);
  program.add(program.ran("conv", 20));
  CHECK(matched_durations(program) == Durations{{20}});
}

TEST_CASE("a call that never ran does not shift the later matches", "[activity]") {
  TraceBuilder program;
  program.launch(kTimed, "conv");
  program.last_call().result = 1;
  const Handle stream = program.side_stream();
  program.call(trace::CaptureBegin{stream});
  program.launch(stream, "conv");
  program.call(trace::CaptureEnd{stream, program.new_handle()});
  program.launch(kTimed, "conv");
  program.add(program.ran("conv", 10));
  CHECK(matched_durations(program) == Durations{{10}});
}

TEST_CASE("launches that overlap are told apart by their streams", "[activity]") {
  TraceBuilder program;
  const Handle first = program.new_handle();
  const Handle second = program.new_handle();
  program.call(trace::StreamCreate{.stream = first, .cupti_id = 13});
  program.call(trace::StreamCreate{.stream = second, .cupti_id = 14});
  program.launch(first, "conv");
  program.last_call().span = 4;
  program.use_thread(2);
  program.launch(second, "conv");
  for (const std::uint32_t stream_id : {14, 13}) {
    Activity activity = program.ran("conv", stream_id);
    activity.stream_id = stream_id;
    program.add(activity);
  }
  CHECK(matched_durations(program) == Durations{{13}, {14}});
}

TEST_CASE("a graph's kernels go to the launch that ran them", "[activity]") {
  constexpr std::uint32_t kGraphId = 7;
  TraceBuilder program;
  const Handle graph = program.new_handle();
  program.call(
      trace::GraphInstantiate{.executable = graph,
                              .nodes = {{1, trace::Launch{.kernel = program.text("conv")}, {}},
                                        {2, trace::Launch{.kernel = program.text("pool")}, {0}}},
                              .cupti_id = kGraphId});
  for (const std::int64_t launch : {1, 2}) {
    program.call(trace::GraphLaunch{kTimed, graph});
    for (Activity node : {program.ran("conv", 10 * launch), program.ran("pool", 11 * launch)}) {
      node.correlation = launch;
      node.graph_id = kGraphId;
      program.add(node);
    }
  }
  CHECK(matched_durations(program) == Durations{{10, 11}, {20, 22}});
}

TEST_CASE("a kernel that no call submitted", "[activity]") {
  TraceBuilder program;
  Activity stranger = program.ran("stranger", 10);
  program.measure(kTimed, [&] {
    program.launch(kTimed, "conv");
    program.add(program.ran("conv", 10));
  });
  SECTION("is inconclusive before the benchmark") { stranger.duration_ns = 10; }
  SECTION("during it") { stranger.duration_ns = 1'000'000; }
  SECTION("and where its time is unknown") { stranger.timed = false; }
  program.add(stranger);

  const analysis::Report report = program.judge();
  CHECK(outcome(report) == "inconclusive, unmatched-kernel");
  CHECK(report.provenance.device_kernels == 2);
  CHECK(report.provenance.matched_kernels == 1);
}

TEST_CASE("the actual time counts overlapping kernels once, and needs all of them", "[activity]") {
  TraceBuilder program;
  const Handle other = program.blocking_stream();
  const Handle another = program.blocking_stream();
  program.measure(kTimed, [&] {
    program.launch(other, "conv");
    program.launch(another, "pool");
  });
  program.add(program.ran("conv", 4000));
  Activity pool = program.ran("pool", 4000);
  pool.start_ns += 1000;
  pool.timed = GENERATE(true, false);
  program.add(pool);

  const analysis::BenchmarkSummary benchmark = program.judge().benchmarks.at(0);
  CHECK(benchmark.reported_us.value_or(-1) == 125);
  CHECK(benchmark.actual_us.value_or(-1) == (pool.timed ? 5 : -1));
}

}  // namespace
}  // namespace gaia::test
