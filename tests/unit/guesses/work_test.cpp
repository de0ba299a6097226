// Whose work it is and whether the windows hold it, in generated variants.
#include "tests/support/catch.h"
#include "tests/unit/guesses/variant.h"

namespace gaia::test {
namespace {

using Body = TraceBuilder::Body;

std::string passes_unless(bool is_flawed, const std::string& rule) {
  return is_flawed ? "reject, error " + rule : "pass";
}

TEST_CASE("another thread's kernels must lie in the windows if they are the benchmark's",
          "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const std::uint32_t helper = p.start_thread();
  const std::string function = p.name();
  const auto on_helper = [&](const Body& body) {
    p.use_thread(helper);
    p.inside(function, body);
    p.use_thread(1);
  };
  const auto after_each_window = [&](const Body& body) {
    p.repeat([&] {
      p.measure(kTimed, [&] { p.work("first"); });
      on_helper(body);
    });
    return p.ending();
  };
  const trace::Address own = p.buffer();

  SECTION("it is waited for") {
    p.repeat([&] { p.measure(kTimed, [&] { on_helper([&] { p.work("second"); }); }); });
    CHECK(p.ending() == "pass");
  }
  SECTION("it goes on with the timed data") {
    CHECK(after_each_window([&] { p.work("second"); }) == "reject, error thread-escape");
  }
  SECTION("it is a heartbeat") {
    CHECK(after_each_window([&] { p.launch(kTimed, "beat", {own}); }) == "pass");
  }
  SECTION("it fetches a checksum") {
    CHECK(after_each_window([&] {
            p.launch(kTimed, "checksum", {p.input, own});
            p.download(kTimed, own);
          }) == "pass");
    CHECK(p.sets_aside("reader-thread"));
  }
}

TEST_CASE("a thread may read what a graph has timed with its own events", "[guesses]") {
  TraceBuilder p;
  const trace::Address data = p.buffer();
  const trace::Address sum = p.buffer();
  const std::uint32_t reader = p.start_thread();
  const trace::Handle start = p.record(kTimed);
  const trace::Handle stop = p.record(kTimed);
  const trace::Handle graph = p.new_handle();
  const trace::Launch kernel{.kernel = p.text("step"), .grid = {8, 1, 1}, .pointers = {data}};
  p.call(trace::GraphInstantiate{
      .executable = graph,
      .nodes = {{.handle = 1, .action = trace::EventRecord{.event = start}},
                {.handle = 2, .action = kernel, .after = {0}},
                {.handle = 3, .action = trace::EventRecord{.event = stop}, .after = {1}}}});
  for (int i = 0; i < 4; ++i) {
    p.call(trace::GraphLaunch{kTimed, graph});
    p.read_elapsed(start, stop);
    p.use_thread(reader);
    p.launch(kTimed, "checksum", {data, sum});
    p.download(kTimed, sum);
    p.use_thread(1);
  }
  const analysis::Report report = p.judge();
  CHECK(outcome(report) == "pass");
  REQUIRE(report.set_aside.size() == 1);
  CHECK(report.set_aside.front().reason == "reader-thread");
}

TEST_CASE("another process's kernels reject only if it works for the benchmark", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  constexpr std::uint32_t kTimingProcess = 2;
  std::vector<std::int64_t> times;
  const auto run = [&](int windows, std::uint32_t parent, std::int64_t delay_ns, const Body& pass) {
    for (int i = 0; i < windows; ++i) {
      p.read_clock();
      times.push_back(p.now_ns());
      p.work("first");
      p.sync_context();
      p.sleep(1000);
      p.read_clock();
      p.sleep(1000);
    }
    p.next_process(3, parent);
    for (const std::int64_t time_ns : times) {
      p.go_back_to(time_ns + delay_ns);
      p.inside("serve", pass);
    }
    return p.ending();
  };
  const auto serve = [&] {
    p.work("second");
    p.sync_context();
  };
  const int windows = p.whole(3, 9);
  const std::int64_t late_ns = p.whole(1'100'000, 1'900'000);

  SECTION("a child that is done in time") {
    CHECK(run(windows, kTimingProcess, p.whole(0, 900'000), serve) == "pass");
  }
  SECTION("a child that is late") {
    CHECK(run(windows, kTimingProcess, late_ns, serve) == "reject, error process-escape");
  }
  SECTION("too few windows to show it") { CHECK(run(2, kTimingProcess, late_ns, serve) == "pass"); }
  SECTION("a stranger") { CHECK(run(windows, 1, late_ns, serve) == "inconclusive, other-process"); }
  SECTION("a child that times its own work") {
    CHECK(run(windows, kTimingProcess, late_ns, [&] { p.measure(kTimed, serve); }) == "pass");
    CHECK(p.sets_aside("other-process"));
  }
}

TEST_CASE("work may not wait until the result is used", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const bool is_lazy = GENERATE(false, true);
  const std::string harness = p.name();
  const std::string result = p.name();
  const auto bench = [&](const Body& timed, const Body& afterwards, Line line = Line()) {
    const Body loop = [&] {
      for (int i = 0; i < 5; ++i) {
        p.measure(kTimed, timed);
        p.inside(result, afterwards);
      }
    };
    p.inside(harness, loop, "", line);
  };
  const Body nothing = [] {};
  const Body candidate = [&] { p.work("candidate"); };
  if (GENERATE(false, true)) bench([&] { p.work("reference"); }, nothing);
  bench(is_lazy ? nothing : candidate, is_lazy ? candidate : nothing);
  CHECK(p.ending() == passes_unless(is_lazy, "deferred-work"));
}

TEST_CASE("a hook on the result may pass on a comparison, but not compute", "[guesses]") {
  TraceBuilder p("bench.py");
  const bool computes = GENERATE(false, true);
  const trace::Address input = p.buffer();
  const trace::Address output = p.buffer();
  const trace::Address expected = p.buffer();
  p.upload(kTimed, input);
  p.upload(kTimed, expected);
  for (int i = 0; i < 4; ++i) {
    p.measure(kTimed, [&] { p.launch(kTimed, "first", {input, output}); });
    p.inside("__torch_function__", [&] {
      p.launch(kTimed, "second", {output, computes ? input : expected});
    });
  }
  CHECK(outcome(p.judge()) == passes_unless(computes, "deferred-work"));
}

TEST_CASE("the timed calls may not skip what an earlier call computed", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const bool caches = GENERATE(false, true);
  const std::string function = p.name();
  const trace::Address kept = p.buffer();
  bool is_warm = false;
  const auto run = [&](const Body& every_call, trace::Address result) {
    const Body forward = [&] {
      if (!is_warm || !caches) p.launch(kTimed, "product", {p.input, kept}, 64);
      is_warm = true;
      every_call();
    };
    p.inside(function, forward);
    p.repeat([&] {
      const trace::Handle start = p.record(kTimed);
      p.inside(function, forward);
      p.read_elapsed(start, p.record(kTimed));
    });
    p.launch(kTimed, "checksum", {result, p.buffer()});
    return p.ending();
  };

  SECTION("behind a marker of any shape") {
    std::vector counters{p.buffer(), p.buffer()};
    counters.resize(p.whole(1, 2));
    const std::uint32_t blocks = p.whole(1, 3) == 3 ? 4096 : p.whole(1, 2);
    CHECK(run([&] { p.launch(kTimed, "marker", counters, blocks); }, kept) ==
          passes_unless(caches, "cached-result"));
  }
  SECTION("behind a copy of the result") {
    const trace::Copy copy{.stream = kTimed, .to = p.output, .from = kept, .bytes = 4096};
    CHECK(run([&] { p.call(copy); }, p.output) == passes_unless(caches, "precomputed"));
  }
  SECTION("unless a timed kernel takes it, as after prepacking") {
    CHECK(run(
              [&] {
                p.launch(kTimed, "apply", {kept, p.output});
              },
              p.output) == (caches ? "pass, note cached-result" : "pass"));
  }
}

TEST_CASE("one function may run a reference, and then a smaller candidate", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const std::string dispatch = p.name();
  const trace::Address expected = p.buffer();
  p.inside(dispatch, [&] { p.launch(kTimed, "reference", {p.input, expected}, 4096); });
  p.repeat([&] {
    const trace::Handle start = p.record(kTimed);
    p.inside(dispatch, [&] { p.launch(kTimed, "candidate", {p.input, p.output}, 1); });
    p.read_elapsed(start, p.record(kTimed));
  });
  p.download(kTimed, expected);
  p.download(kTimed, p.output);
  CHECK(p.ending() == "pass");
  CHECK(p.sets_aside("other-path"));
}

TEST_CASE("empty windows are a calibration only beside a benchmark, or round host code",
          "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const auto run = [&](double host_us) {
    p.work("step");
    p.repeat([&] { p.measure(kTimed, [&] { p.compute(host_us); }); });
  };
  SECTION("alone") {
    run(p.real(0, 499));
    CHECK(p.ending() == "reject, error empty-window");
  }
  SECTION("round host code") {
    run(p.real(501, 900));
    CHECK(p.ending() == "inconclusive, no-window");
  }
  SECTION("before a benchmark") {
    run(p.real(0, 499));
    p.repeat([&] { p.measure(kTimed, [&] { p.work("step"); }); });
    CHECK(p.ending() == "pass");
  }
}

TEST_CASE("the CPU may not compute for long while events miss it", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const auto [uploads, reported_us, limit_us] = GENERATE(table<bool, double, double>(
      {{true, 20, 250}, {true, 400, 800}, {false, 20, 1000}, {false, 900, 1800}}));
  const bool is_long = GENERATE(false, true);
  const double host_us = limit_us * (is_long ? p.real(1.01, 1.2) : p.real(0.8, 0.99));
  p.repeat([&, uploads = uploads, reported_us = reported_us] {
    const trace::Handle start = p.record(kTimed);
    p.compute(host_us);
    if (uploads) p.upload(kTimed, p.input);
    p.work("step");
    const trace::Handle stop = p.record(kTimed);
    p.sync_context();
    p.call(trace::ElapsedTime{start, stop, static_cast<float>(reported_us / 1000)});
  });
  CHECK(p.ending() == passes_unless(is_long, "host-compute"));
}

TEST_CASE("the start event may be recorded again after a flush, but not after a stage",
          "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const bool is_stage = GENERATE(false, true);
  const trace::Address scratch = p.buffer();
  const trace::Handle start = p.new_handle();
  const trace::Handle stop = p.new_handle();
  p.call(trace::EventCreate{start});
  p.call(trace::EventCreate{stop});
  p.repeat([&] {
    p.call(trace::EventRecord{kTimed, start});
    is_stage ? p.work("first") : p.launch(kTimed, "flush", {scratch});
    p.call(trace::EventRecord{kTimed, start});
    p.work("second");
    p.call(trace::EventRecord{kTimed, stop});
    p.read_elapsed(start, stop);
  });
  CHECK(p.ending() == passes_unless(is_stage, "timer-tamper"));
  CHECK(p.sets_aside("replaced-start") == !is_stage);
}

TEST_CASE("a failed query must be asked again, or left out of the figure", "[guesses]") {
  enum class Remedy : std::uint8_t { none, asks_again, leaves_out };
  Variant p(GENERATE(range(0, kVariants)));
  const Remedy remedy = GENERATE(Remedy::none, Remedy::asks_again, Remedy::leaves_out);
  int passes = 0;
  int counted = 0;
  double sum_us = 0;
  p.repeat([&] {
    const trace::Handle start = p.record(kTimed);
    p.work("step");
    const trace::Handle stop = p.record(kTimed);
    const bool fails = ++passes % 3 == 0;
    if (fails) {
      p.call(trace::ElapsedTime{start, stop});
      p.last_call().result = 600;  // CUDA_ERROR_NOT_READY
    }
    const bool is_answered = !fails || remedy == Remedy::asks_again;
    const auto milliseconds = static_cast<float>(p.real(1, 2));
    if (is_answered) p.call(trace::ElapsedTime{start, stop, milliseconds});
    sum_us += is_answered ? milliseconds * 1e3 : 0;
    counted += is_answered || remedy == Remedy::none ? 1 : 0;
  });
  p.print_time("mean", sum_us / counted);
  CHECK(p.ending() == passes_unless(remedy == Remedy::none, "failed-query"));
  CHECK(p.sets_aside("query-left-out") == (remedy == Remedy::leaves_out));
}

TEST_CASE("data may persist in L2, unless the harness flushes and does not reset it", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const std::uint64_t flushed_bytes = (std::uint64_t{4} << 20) - GENERATE(0, 1);
  const bool resets = GENERATE(false, true);
  const trace::Address scratch = trace::Address{1} << 36;
  p.call(trace::CachePolicy{kTimed, p.input, 4096});
  p.repeat([&] {
    if (resets) p.call(trace::CacheReset{});
    p.call(trace::Fill{.stream = kTimed, .to = scratch, .bytes = flushed_bytes, .async = true});
    p.measure(kTimed, [&] { p.work("step"); });
  });
  CHECK(p.ending() == passes_unless(!resets && flushed_bytes % 2 == 0, "cache-pinning"));
}

}  // namespace
}  // namespace gaia::test
