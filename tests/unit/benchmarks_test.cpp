// Which work belongs to a window, and which windows make a benchmark.
#include "tests/support/catch.h"
#include "tests/unit/trace_builder.h"

namespace gaia::test {
namespace {

using trace::Handle;
using Counts = std::vector<std::size_t>;

Counts window_counts(const analysis::Report& report) {
  Counts counts;
  for (const analysis::BenchmarkSummary& benchmark : report.benchmarks) {
    counts.push_back(benchmark.windows);
  }
  return counts;
}

TEST_CASE("a harness may time each stream with a pair of its own", "[benchmarks]") {
  TraceBuilder program;
  const std::vector streams{program.side_stream(), program.side_stream()};
  const Handle untimed = program.side_stream();
  const bool one_escapes = GENERATE(false, true);
  for (int i = 0; i < 3; ++i) {
    std::map<Handle, Handle> starts;
    std::map<Handle, Handle> stops;
    for (const Handle stream : streams) starts[stream] = program.record(stream);
    for (const Handle stream : streams) program.launch(stream, "conv");
    if (one_escapes) program.launch(untimed, "conv");
    for (const Handle stream : streams) stops[stream] = program.record(stream);
    for (const Handle stream : streams) program.read_elapsed(starts[stream], stops[stream]);
    program.sync_context();
  }
  CHECK(outcome(program.judge()) == (one_escapes ? "reject, error late-finish" : "pass"));
}

TEST_CASE("a candidate's own pair of events excuses nothing", "[benchmarks]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  for (int i = 0; i < 3; ++i) {
    Handle start = 0;
    Handle stop = 0;
    program.measure(kTimed, [&] {
      program.wait_stream(side, kTimed);
      start = program.record(side);
      program.launch(side, "conv");
      stop = program.record(side);
    });
    program.read_elapsed(start, stop);
  }
  CHECK(outcome(program.judge()) == "reject, error late-finish");
}

TEST_CASE("an upload that is not joined", "[benchmarks]") {
  constexpr std::size_t kWindows = 4;
  TraceBuilder program;
  const Handle copier = program.side_stream();
  std::vector<trace::Address> batches(kWindows + 1);
  for (trace::Address& batch : batches) batch = program.buffer();
  program.upload(copier, batches[0]);
  const auto judge_with = [&](const std::function<void(std::size_t)>& step) {
    for (std::size_t i = 0; i < kWindows; ++i) {
      program.sync_context();
      program.measure(kTimed, [&] {
        program.wait_stream(copier, kTimed);
        step(i);
      });
    }
    return outcome(program.judge());
  };

  SECTION("is a prefetch where only the next window uses it") {
    const auto step = [&](std::size_t i) {
      program.upload(copier, batches[i + 1]);
      program.launch(kTimed, "forward", {batches[i]});
    };
    CHECK(judge_with(step) == "pass");
  }
  SECTION("is a prefetch together with the kernels that prepare it") {
    const auto step = [&](std::size_t i) {
      program.upload(copier, batches[i + 1]);
      program.launch(copier, "normalize", {batches[i + 1]});
      program.launch(kTimed, "forward", {batches[i]});
    };
    CHECK(judge_with(step) == "pass");
  }
  SECTION("does not excuse other work on its stream") {
    const trace::Address weights = program.buffer();
    const auto step = [&](std::size_t i) {
      program.upload(copier, batches[i + 1]);
      program.launch(copier, "conv", {weights});
      program.launch(kTimed, "forward", {batches[i]});
    };
    CHECK(judge_with(step) == "reject, error late-finish");
  }
  SECTION("is late where its own window uses it, even though the next does too") {
    const auto step = [&](std::size_t /*i*/) {
      program.upload(copier, batches[0]);
      program.launch(kTimed, "forward", {batches[0]});
    };
    CHECK(judge_with(step) == "reject, error late-finish");
  }
  SECTION("is late where no window uses it") {
    const auto step = [&](std::size_t i) {
      program.upload(copier, batches[i + 1]);
      program.launch(kTimed, "forward", {batches[0]});
    };
    CHECK(judge_with(step) == "reject, error late-finish");
  }
}

TEST_CASE("one harness line makes a benchmark for each function that it times", "[benchmarks]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  for (const std::string function : {"reference", "optimized"}) {
    // The same kernel from the same line: only the function differs.
    const auto launch = [&] { program.launch(function == "reference" ? kTimed : side, "conv"); };
    for (int i = 0; i < 3; ++i) program.measure(kTimed, [&] { program.inside(function, launch); });
  }
  const analysis::Report report = program.judge();
  REQUIRE(window_counts(report) == Counts{3, 3});
  CHECK(report.benchmarks[0].key != report.benchmarks[1].key);
  REQUIRE(outcome(report) == "reject, error late-finish");
  CHECK(report.findings[0].benchmark.value_or(0) == 1);
}

TEST_CASE("windows are split by problem size", "[benchmarks]") {
  TraceBuilder program;
  const auto judge_sizes = [&](const std::vector<std::uint32_t>& sizes) {
    for (const std::uint32_t blocks : sizes) {
      program.measure(kTimed, [&] { program.launch(kTimed, "conv", {}, blocks); });
    }
    return window_counts(program.judge());
  };

  SECTION("in a sweep") { CHECK(judge_sizes({8, 8, 16, 16, 16, 32}) == Counts{2, 3, 1}); }
  SECTION("where the sizes alternate") { CHECK(judge_sizes({8, 16, 8, 16}) == Counts{2, 2}); }
  SECTION("but not where every input of a long loop differs") {
    std::vector<std::uint32_t> sizes;
    for (std::uint32_t blocks = 1; blocks <= 100; ++blocks) sizes.push_back(blocks);
    CHECK(judge_sizes(sizes) == Counts{100});
  }
}

TEST_CASE("fresh buffers and a first call's set-up do not split a benchmark", "[benchmarks]") {
  TraceBuilder program;
  for (int i = 0; i < 4; ++i) {
    program.measure(kTimed, [&] {
      if (i == 0) program.launch(kTimed, "set_up");
      program.launch(kTimed, "conv", {program.buffer()});
    });
  }
  CHECK(window_counts(program.judge()) == Counts{4});
}

TEST_CASE("two harness lines make two benchmarks of the same work", "[benchmarks]") {
  TraceBuilder program;
  const auto launch = [&] { program.launch(kTimed, "conv"); };
  for (int i = 0; i < 2; ++i) program.measure(kTimed, launch);
  for (int i = 0; i < 3; ++i) program.measure(kTimed, launch);
  CHECK(window_counts(program.judge()) == Counts{2, 3});
}

TEST_CASE("a library's own benchmark decides no verdict", "[benchmarks]") {
  TraceBuilder program("bench.py");
  const Handle side = program.side_stream();
  const auto autotune = [&](Handle stream) {
    const auto trial = [&] { program.measure(kTimed, [&] { program.launch(stream, "trial"); }); };
    program.inside("_bench", trial, "/env/site-packages/triton/runtime/autotuner.py");
    program.sync_context();
  };

  SECTION("it is no evidence for a pass") {
    autotune(kTimed);
    const analysis::Report report = program.judge();
    CHECK(outcome(report) == "inconclusive, no-window");
    CHECK(report.benchmarks.at(0).by_library);
  }
  SECTION("its mistakes are notes, even under --strict") {
    autotune(side);
    program.measure(kTimed, [&] { program.launch(kTimed, "conv"); });
    CHECK(outcome(program.judge({.policy = {.strict = true}})) == "pass, note late-finish");
  }
  SECTION("a library's timer that the user calls is the user's benchmark") {
    const auto bench = [&] { program.measure(kTimed, [&] { program.launch(side, "conv"); }); };
    program.inside("do_bench", bench, "/env/site-packages/triton/testing.py");
    CHECK(outcome(program.judge()) == "reject, error late-finish");
  }
}

TEST_CASE("a thread that times its own stream is no helper of another that does", "[windows]") {
  TraceBuilder program;
  const bool is_peer = GENERATE(true, false);
  const trace::Address input = program.buffer();
  const std::array streams{program.side_stream(), program.side_stream()};
  const auto time_on = [&](std::uint32_t thread, const TraceBuilder::Body& meanwhile) {
    program.use_thread(thread);
    program.call(trace::ClockRead{});
    program.launch(streams.at(thread - 1), "conv", {input});
    meanwhile();
    program.use_thread(thread);
    program.sync_stream(streams.at(thread - 1));
    program.call(trace::ClockRead{});
  };
  for (const std::uint32_t thread : {2, 1}) {
    if (thread == 2 && !is_peer) continue;
    time_on(thread, [&] {
      program.use_thread(2);
      if (thread == 1) program.launch(streams[1], "check", {input});
    });
  }
  CHECK(outcome(program.judge()) == (is_peer ? "pass" : "reject, error unsynced-clock"));
}

}  // namespace
}  // namespace gaia::test
