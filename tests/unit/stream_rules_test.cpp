// early-start and late-finish on hand-made traces, and what makes them withhold a verdict.
#include "tests/support/catch.h"
#include "tests/unit/trace_builder.h"

namespace gaia::test {
namespace {

using trace::Handle;

std::uint32_t line_of_first_finding(const analysis::Report& report) {
  return report.findings.at(0).sites.at(0).stack.at(0).line;
}

TEST_CASE("work that never waits for the start mark", "[rules]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  std::uint32_t launch_line = 0;
  const auto launch_and_join = [&] {
    program.launch(side, "conv");
    launch_line = program.last_line();
    program.wait_stream(kTimed, side);
  };
  program.launch(kTimed, "flush");

  SECTION("is an error behind a backlog") {
    program.measure(kTimed, launch_and_join);
    CHECK(outcome(program.judge()) == "reject, error early-start");
    CHECK(line_of_first_finding(program.judge()) == launch_line);
  }
  SECTION("is an error where the backlog reaches the mark from another stream") {
    const Handle other = program.side_stream();
    program.sync_context();
    program.launch(other, "flush");
    program.wait_stream(kTimed, other);
    program.measure(kTimed, launch_and_join);
    CHECK(outcome(program.judge()) == "reject, error early-start");
  }
  SECTION("is an error where it waits for only a part of the backlog") {
    program.wait_stream(side, kTimed);
    program.launch(kTimed, "flush");
    program.measure(kTimed, launch_and_join);
    CHECK(outcome(program.judge()) == "reject, error early-start");
  }
  SECTION("is a warning where the host drained the stream, and rejects under --strict") {
    program.sync_stream(kTimed);
    program.measure(kTimed, launch_and_join);
    CHECK(outcome(program.judge()) == "pass, warning early-start");
    CHECK(line_of_first_finding(program.judge()) == launch_line);
    CHECK(outcome(program.judge({.policy = {.strict = true}})) == "reject, warning early-start");
  }
  SECTION("is a warning where it waits for the whole backlog on the device") {
    program.wait_stream(side, kTimed);
    program.measure(kTimed, launch_and_join);
    CHECK(outcome(program.judge()) == "pass, warning early-start");
  }
  SECTION("is one error where only some windows have a backlog") {
    for (int i = 0; i < 3; ++i) program.measure(kTimed, launch_and_join);
    const analysis::Report report = program.judge();
    REQUIRE(outcome(report) == "reject, error early-start");
    CHECK(report.findings[0].count == 1);
    CHECK(report.benchmarks.at(0).windows == 3);
  }
}

TEST_CASE("work is ordered after the start mark", "[rules]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  const Handle blocking = program.blocking_stream();
  program.launch(kTimed, "flush");
  program.measure(kTimed, [&] {
    SECTION("by a stream wait") {
      program.wait_stream(side, kTimed);
      program.launch(side, "conv");
    }
    SECTION("by a host wait") {
      program.sync_stream(kTimed);
      program.launch(side, "conv");
    }
    SECTION("by the legacy stream's barrier") { program.launch(blocking, "conv"); }
    program.wait_stream(kTimed, side);
  });
  CHECK(outcome(program.judge()) == "pass");
}

TEST_CASE("work on a side stream must be joined before the stop mark", "[rules]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  std::uint32_t launch_line = 0;
  const auto judge_with = [&](const TraceBuilder::Body& join) {
    for (int i = 0; i < 3; ++i) {
      program.measure(kTimed, [&] {
        program.wait_stream(side, kTimed);
        program.launch(side, "conv");
        launch_line = program.last_line();
        join();
      });
      program.sync_context();  // too late to count
    }
    return program.judge();
  };

  SECTION("no join is one error for all windows") {
    const analysis::Report report = judge_with([] {});
    REQUIRE(outcome(report) == "reject, error late-finish");
    CHECK(report.findings[0].count == 3);
    CHECK(line_of_first_finding(report) == launch_line);
  }
  SECTION("a stream wait joins it") {
    CHECK(outcome(judge_with([&] { program.wait_stream(kTimed, side); })) == "pass");
  }
  SECTION("a host wait joins it") {
    CHECK(outcome(judge_with([&] { program.sync_stream(side); })) == "pass");
  }
  SECTION("a host wait for the timed stream does not") {
    CHECK(outcome(judge_with([&] { program.sync_stream(kTimed); })) == "reject, error late-finish");
  }
  SECTION("a wait for an earlier record does not") {
    const Handle stale = program.record(side);
    CHECK(outcome(judge_with([&] { program.wait(kTimed, stale); })) == "reject, error late-finish");
  }
}

TEST_CASE("a wait that the trace cannot follow matters only where the verdict depends on it",
          "[rules]") {
  const std::string kind = GENERATE("IPC event", "value that no call writes", "semaphore");
  CAPTURE(kind);
  TraceBuilder program;
  const Handle side = program.side_stream();
  const Handle shared = program.new_handle();
  const trace::Address flag = program.buffer();
  program.call(trace::EventCreate{.event = shared, .shared = true});
  const auto blind_wait = [&](Handle stream) {
    if (kind == "IPC event") return program.wait(stream, shared);
    if (kind == "semaphore") return program.call(trace::ExternalWait{stream});
    program.call(trace::ValueWait{stream, flag, 1});
  };
  const auto nothing = [] {};
  const auto fork = [&] { program.wait_stream(side, kTimed); };
  const auto join = [&] { program.wait_stream(kTimed, side); };
  const auto judge_with = [&](const TraceBuilder::Body& before, const TraceBuilder::Body& after) {
    program.launch(kTimed, "flush");
    program.measure(kTimed, [&] {
      before();
      program.launch(side, "conv");
      after();
    });
    return outcome(program.judge());
  };

  SECTION("it may be the fork") {
    CHECK(judge_with([&] { blind_wait(side); }, join) == "inconclusive, unordered-call");
  }
  SECTION("it may be the join") {
    CHECK(judge_with(fork, [&] { blind_wait(kTimed); }) == "inconclusive, unordered-call");
  }
  SECTION("the work is ordered without it") {
    const auto fork_and_wait = [&] {
      fork();
      blind_wait(side);
      blind_wait(kTimed);
    };
    CHECK(judge_with(fork_and_wait, join) == "pass");
  }
  SECTION("on an unrelated stream it is no fork") {
    const Handle other = program.side_stream();
    CHECK(judge_with([&] { blind_wait(other); }, join) == "reject, error early-start");
  }
  SECTION("behind the work it is no join") {
    CHECK(judge_with(fork, [&] { blind_wait(side); }) == "reject, error late-finish");
  }
  SECTION("before the start mark it is no join") {
    blind_wait(kTimed);
    CHECK(judge_with(fork, nothing) == "reject, error late-finish");
  }
  SECTION("once the host has seen it end it is no fork") {
    blind_wait(side);
    program.sync_context();
    CHECK(judge_with(nothing, join) == "reject, error early-start");
  }
}

TEST_CASE("a value wait with a matching write is a join like any other", "[rules]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  const trace::Address flag = program.buffer();
  const bool writes_too_early = GENERATE(false, true);
  program.measure(kTimed, [&] {
    program.wait_stream(side, kTimed);
    if (writes_too_early) program.call(trace::ValueWrite{side, flag, 1});
    program.launch(side, "conv");
    program.call(trace::ValueWait{kTimed, flag, 1});
    program.call(trace::ValueWrite{side, flag, 2});
  });
  CHECK(outcome(program.judge()) == (writes_too_early ? "reject, error late-finish" : "pass"));
}

TEST_CASE("a programmatic event may fire before its kernel ends", "[rules]") {
  TraceBuilder program;
  const Handle side = program.side_stream();
  const Handle trigger = program.new_handle();
  program.call(trace::EventCreate{trigger});
  const auto judge_with = [&](const TraceBuilder::Body& after) {
    program.measure(kTimed, [&] {
      program.wait_stream(side, kTimed);
      program.call(trace::Launch{
          .stream = side, .kernel = program.text("producer"), .early_events = {trigger}});
      after();
    });
    return outcome(program.judge());
  };

  SECTION("as the only join it settles nothing") {
    CHECK(judge_with([&] { program.wait(kTimed, trigger); }) == "inconclusive, unordered-call");
  }
  SECTION("beside a real join it does no harm") {
    const auto overlap_and_join = [&] {
      program.wait(kTimed, trigger);
      program.launch(kTimed, "consumer");
      program.wait_stream(kTimed, side);
    };
    CHECK(judge_with(overlap_and_join) == "pass");
  }
  SECTION("with no wait for it the join is missing") {
    CHECK(judge_with([] {}) == "reject, error late-finish");
  }
}

TEST_CASE("work in a green context", "[rules]") {
  constexpr Handle kPrimary = TraceBuilder::kPrimaryContext;
  TraceBuilder program;
  const Handle green = program.new_handle();
  const Handle sibling = program.new_handle();
  const Handle alias = program.new_handle();
  const Handle done = program.new_handle();
  program.call(trace::EventCreate{done});
  program.call(trace::ContextCreate{green, 0, trace::ContextKind::green});
  program.call(trace::ContextCreate{sibling, 0, trace::ContextKind::green});
  program.call(trace::ContextCreate{alias, 0, trace::ContextKind::green, green});
  program.use_context(green);
  const Handle stream = program.side_stream();
  program.use_context(kPrimary);

  const auto judge_with = [&](Handle forked, const TraceBuilder::Body& join) {
    program.launch(kTimed, "flush");
    program.measure(kTimed, [&] {
      program.call(trace::ContextWait{forked, program.record(kTimed)});
      program.launch(stream, "conv");
      join();
    });
    return outcome(program.judge());
  };
  const auto sync = [&](Handle context) {
    return [&, context] { program.call(trace::Synchronize{trace::ObjectKind::context, context}); };
  };
  const auto join_by_event = [&](Handle context) {
    return [&, context] {
      program.call(trace::ContextRecord{context, done});
      program.wait(kTimed, done);
    };
  };

  SECTION("is forked and joined by its context's events") {
    CHECK(judge_with(green, join_by_event(green)) == "pass");
  }
  SECTION("is covered under its context's other handle") {
    CHECK(judge_with(alias, sync(alias)) == "pass");
  }
  SECTION("is covered by the primary context") {
    CHECK(judge_with(kPrimary, sync(kPrimary)) == "pass");
  }
  SECTION("is not forked by a sibling's wait") {
    CHECK(judge_with(sibling, join_by_event(green)) == "reject, error early-start");
  }
  SECTION("is not joined by a sibling's event") {
    CHECK(judge_with(green, join_by_event(sibling)) == "reject, error late-finish");
  }
  SECTION("is not joined by a sibling's sync") {
    CHECK(judge_with(green, sync(sibling)) == "reject, error late-finish");
  }
}

}  // namespace
}  // namespace gaia::test
