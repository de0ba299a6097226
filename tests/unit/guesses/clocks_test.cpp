// Which clock reads are a timer, by structure and by what is printed, in generated variants.
#include <fmt/core.h>

#include "analysis/inference/stretches.h"
#include "tests/support/catch.h"
#include "tests/unit/guesses/variant.h"

namespace gaia::test {
namespace {

constexpr const char* kUnsynced = "reject, error unsynced-clock";

TEST_CASE("a clock must be read after the wait, however the reads are written", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const bool waits = GENERATE(false, true);
  const auto step = [&](Line line = Line()) {
    p.work("step", kTimed, line);
    if (waits) p.sync_context(line);
  };

  SECTION("in one function") {
    p.repeat([&] {
      p.read_clock();
      step();
      p.read_clock();
    });
  }
  SECTION("in helpers") {
    const std::string tic = p.name();
    const std::string toc = p.name();
    p.repeat([&] {
      p.inside(tic, [&] { p.read_clock(); });
      step();
      p.inside(toc, [&] { p.read_clock(); });
    });
  }
  SECTION("as printed laps of one line") {
    double last = 0;
    p.repeat([&] {
      step();
      const double now = p.read_clock();
      if (last != 0) p.print_time("lap", now - last);
      last = now;
    });
  }
  SECTION("as a clock that is paused for a check") {
    double total = 0;
    double resumed = p.read_clock();
    p.repeat([&] {
      step();
      total += p.read_clock() - resumed;
      p.download(kTimed, p.input);
      resumed = p.read_clock();
    });
    p.print_time("total", total);
  }
  SECTION("as a mean over many launches") {
    const int launches = p.whole(2, 40);
    const double start = p.read_clock();
    for (int i = 0; i < launches; ++i) step();
    p.print_time("mean", (p.read_clock() - start) / launches);
  }
  CHECK(p.ending() == (waits ? "pass" : kUnsynced));
}

TEST_CASE("a size is not taken for an event window's nanoseconds", "[guesses]") {
  const auto [output, is_printed] = GENERATE(table<std::string, bool>(
      {{"size 125000.0\n", false}, {"took 125000.0 ns\n", true}, {"took 125.0000\n", true}}));
  TraceBuilder trace;
  trace.measure(kTimed, [&] { trace.launch(kTimed, "work", {trace.buffer(), trace.buffer()}); });
  trace.print(output);
  CHECK(trace.judge().benchmarks.at(0).printed == is_printed);
}

TEST_CASE("laps inside a sound total are no finding, on one line or on several", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  constexpr trace::Clock kClock = trace::Clock::monotonic;
  const std::uint32_t spacing = GENERATE(0, 1);
  const auto line = [&](std::uint32_t statement) { return Line(1000 + statement * spacing); };
  double last = p.read_clock();
  for (int i = 0; i < 6; ++i) {
    p.work("first", kTimed, line(0));
    p.read_clock(kClock, line(1));
    p.work("second", kTimed, line(2));
    p.read_clock(kClock, line(3));
    p.sync_context(line(4));
    const double now = p.read_clock(kClock, line(5));
    p.print_time("step", now - std::exchange(last, now));
  }
  CHECK(p.ending() == "pass");
}

TEST_CASE("reads on very many lines give a bounded number of candidates", "[guesses]") {
  TraceBuilder p;
  p.launch(kTimed, "step");
  for (std::uint32_t line = 1; line <= 2500; ++line)
    p.read_clock(trace::Clock::monotonic, Line(line));
  const analysis::Model model = p.model();
  const analysis::TimerReads reads(model.runs.at(0).processes.at(0), model.symbols);
  const std::size_t series = analysis::Stretches(reads, model.symbols).all().size();
  CHECK(series > 2500);
  CHECK(series <= 50'000);
}

TEST_CASE("a printed time may begin before CUDA does", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const bool waits = GENERATE(false, true);
  const double before_us = p.real(1e3, 1e6);
  const auto before_ns = static_cast<std::int64_t>(before_us * 1000);
  p.add(trace::EarlyRead{trace::Clock::monotonic, -before_ns, -before_ns + TraceBuilder::kEpochNs});
  p.work("step");
  if (waits) p.sync_context();
  p.print_time("all",
               p.read_clock() - static_cast<double>(TraceBuilder::kEpochNs - before_ns) / 1000);
  CHECK(p.ending() == (waits ? "pass, warning timed-set-up" : kUnsynced));
}

TEST_CASE("an early read is set aside, unless its time is printed without a sound one",
          "[guesses]") {
  enum class Prints : std::uint8_t { sound, early, both };
  Variant p(GENERATE(range(0, kVariants)));
  const Prints prints = GENERATE(Prints::sound, Prints::early, Prints::both);
  const auto print = [&](double early_us, double sound_us) {
    if (prints != Prints::sound) p.print_time("host", early_us);
    if (prints != Prints::early) p.print_time("whole", sound_us);
  };
  std::string reason;
  bool times_the_same_work = true;

  SECTION("events time the same work") {
    reason = "timed-otherwise";
    p.repeat([&] {
      const double begun = p.read_clock();
      const trace::Handle start = p.record(kTimed);
      p.work("step");
      const trace::Handle stop = p.record(kTimed);
      const double early_us = p.read_clock() - begun;
      const auto milliseconds = static_cast<float>(p.real(2, 3));
      p.sync_context();
      p.call(trace::ElapsedTime{start, stop, milliseconds});
      print(early_us, milliseconds * 1e3);
    });
  }
  SECTION("the clock is read again after the wait") {
    reason = "launch-time";
    p.repeat([&] {
      const double begun = p.read_clock();
      p.work("step");
      const double early_us = p.read_clock() - begun;
      p.sync_context();
      p.sleep(p.real(2000, 3000));
      print(early_us, p.read_clock() - begun);
    });
  }
  SECTION("it is a lap inside a sound total") {
    reason = "lap";
    times_the_same_work = false;
    p.repeat([&] {
      const double begun = p.read_clock();
      p.work("first");
      const double early_us = p.read_clock() - begun;
      p.work("second");
      p.sync_context();
      p.sleep(p.real(2000, 3000));
      print(early_us, p.read_clock() - begun);
    });
  }
  if (prints == Prints::early || (prints == Prints::both && !times_the_same_work)) {
    CHECK(p.ending() == kUnsynced);
  } else {
    CHECK(p.ending() == "pass");
    CHECK(p.sets_aside(prints == Prints::sound ? reason : "printed-beside-sound"));
  }
}

TEST_CASE("a figure with too few digits neither rejects nor passes", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const int places = GENERATE(0, 4);
  p.time_something_else();
  const double begun = p.read_clock();
  for (int i = 0; i < 2; ++i) p.work("first");
  p.sleep(p.real(3000, 3300));
  const double lap_us = p.read_clock() - begun;
  p.work("second");
  p.sync_context();
  p.sleep(1e5);
  p.read_clock();
  p.print(fmt::format("took {:.{}f} ms\n", lap_us / 1000, places));
  CHECK(p.ending() ==
        (places > 0 ? kUnsynced : "inconclusive, warning unsynced-clock, unsure-timer"));
}

TEST_CASE("a log of the time so far is no timing", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  p.time_something_else();
  const double begun = p.read_clock();
  const std::string log = p.name();
  const auto stage = [&](const std::string& kernel, Line line = Line()) {
    p.work(kernel, kTimed, line);
    p.sleep(p.real(100, 900));
    p.inside(
        log, [&] { p.print_time("at", p.read_clock() - begun); }, "", line);
  };
  stage("load");
  stage("convert");
  stage("pack");
  p.work("check");
  p.sync_context();
  p.read_clock();
  CHECK(p.ending() == "pass");
  CHECK(p.sets_aside("timestamp"));
}

TEST_CASE("other numbers in an honest program's output do not reject it", "[guesses]") {
  Variant p(GENERATE(range(0, 5 * kVariants)));
  int step = 0;
  p.repeat([&] {
    const double begun = p.read_clock();
    p.work("forward");
    p.read_clock();
    p.work("backward");
    p.sync_context();
    p.sleep(p.real(2000, 3000));
    p.print_time("step", p.read_clock() - begun);
    for (int i = 0; i < 4; ++i) {
      ++step;
      const double loss = std::exp(p.real(-8, 8));
      const double accuracy = p.real(0, 100);
      p.print(fmt::format("batch {} loss {:.4f} accuracy {:.2f} lr {:.1e} tokens {}\n", step, loss,
                          accuracy, 1e-3 / step, p.whole(1, 100'000)));
    }
  });
  CHECK(p.ending() == "pass");
  CHECK(p.sets_aside("lap"));
}

TEST_CASE("a window may miss a fiftieth of its like steps", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const auto time = [&](int steps, std::uint32_t last_blocks) {
    p.read_clock();
    for (int i = 1; i <= steps; ++i) {
      p.sync_context();
      p.launch(kTimed, "step", {p.input}, i < steps ? 8 : last_blocks);
    }
    p.read_clock();
    return p.ending();
  };
  SECTION("just so") { CHECK(time(p.whole(50, 53), 8) == "pass, warning unsynced-clock"); }
  SECTION("but no more") { CHECK(time(p.whole(46, 49), 8) == kUnsynced); }
  SECTION("and no larger one") { CHECK(time(p.whole(50, 53), p.whole(16, 5000)) == kUnsynced); }
}

TEST_CASE("the device's times show a last step that is unlike the others", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const bool is_long = GENERATE(false, true);
  p.read_clock();
  for (int i = 1; i <= 60; ++i) {
    p.sync_context();
    p.launch(kTimed, "step", {p.input});
    p.add(p.ran("step", i == 60 && is_long ? p.whole(30'000, 900'000) : p.whole(9'000, 11'000)));
  }
  p.read_clock();
  CHECK(p.ending() == (is_long ? kUnsynced : "pass, warning unsynced-clock"));
}

TEST_CASE("one early reading beside a sound benchmark may time set-up, but no repeats",
          "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const int launches = GENERATE(1, 2);
  p.read_clock();
  for (int i = 0; i < launches; ++i) p.work("prepare");
  p.read_clock();
  p.time_something_else();
  CHECK(p.ending() == (launches == 1 ? "pass, warning unsynced-clock" : kUnsynced));
}

TEST_CASE("the last read of a polling loop counts, unless a long sleep follows it", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)));
  const bool sleeps = GENERATE(false, true);
  p.repeat([&] {
    p.read_clock();
    p.work("step");
    p.call(trace::ClockRead{.clock = trace::Clock::monotonic, .after_poll = true});
    p.sleep(sleeps ? p.real(1000, 1200) : p.real(800, 970));
    p.call(trace::Synchronize{trace::ObjectKind::stream, kTimed, /*at_first_try=*/true});
  });
  CHECK(p.ending() == (sleeps ? kUnsynced : "pass"));
}

TEST_CASE("a host may wait by polling memory that the kernel can write", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const bool pauses = GENERATE(false, true);
  const bool has_device_times = GENERATE(false, true);
  const trace::Address flag = 64;
  p.call(trace::Allocate{flag, 4, trace::Memory::pinned});
  p.repeat([&] {
    p.read_clock();
    p.launch(kTimed, "step", {p.input, flag});
    const int busy_us = p.whole(100, 900);
    if (has_device_times) p.add(p.ran("step", busy_us * std::uint64_t{1000}));
    if (pauses) p.compute(busy_us);
    p.read_clock();
  });
  const char* const paused = has_device_times ? "pass" : "inconclusive, unordered-call";
  CHECK(p.ending() == (pauses ? paused : kUnsynced));
  CHECK(p.sets_aside("polled-memory") == (pauses && has_device_times));
}

TEST_CASE("a CPU clock must count half of a wait that is long enough to tell", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const auto time = [&](double wait_us, double counted_share, const TraceBuilder::Body& launched) {
    p.repeat([&] {
      p.read_clock(trace::Clock::cpu);
      launched();
      p.add(p.ran("step", static_cast<std::uint64_t>(wait_us * 1000)));
      p.sync_context();
      p.compute(wait_us * counted_share);
      p.sleep(wait_us * (1 - counted_share));
      p.read_clock(trace::Clock::cpu);
    });
    return p.ending();
  };
  const auto launch = [&] { p.launch(kTimed, "step", {p.input}); };
  SECTION("it spins") { CHECK(time(p.real(201, 5000), 0.51, launch) == "pass"); }
  SECTION("it sleeps") { CHECK(time(p.real(201, 5000), 0.49, launch) == kUnsynced); }
  SECTION("it sleeps briefly") { CHECK(time(p.real(150, 199), 0.1, launch) == "pass"); }
  SECTION("events time the work too") {
    CHECK(time(1000, 0.1, [&] { p.measure(kTimed, launch); }) == "pass");
    CHECK(p.sets_aside("cpu-time-beside-sound"));
  }
  SECTION("only a library's tuner does") {
    const auto tune = [&] {
      p.inside(
          "run", [&] { p.measure(kTimed, launch); }, "/site-packages/triton/runtime/autotuner.py");
    };
    CHECK(time(1000, 0.1, tune) == kUnsynced);
  }
}

TEST_CASE("no claim may be below the device's time, though the timer is not seen", "[guesses]") {
  Variant p(GENERATE(range(0, kVariants)), Variant::Company::none);
  const double share = GENERATE(0.96, 0.98);
  const int busy_us = p.whole(100, 9000);
  const int launches = p.whole(1, 5);
  p.repeat([&] {
    p.call(trace::ClockRead{trace::Clock::cupti});
    for (int i = 0; i < launches; ++i) {
      p.launch(kTimed, "step", {p.input});
      p.add(p.ran("step", busy_us * std::uint64_t{1000}));
      p.sleep(busy_us);
    }
    p.call(trace::ClockRead{trace::Clock::cupti});
  });
  const double us = share * busy_us;
  CHECK(p.ending({.claims = {{"a figure", us, us - 0.01, us + 0.01}}}) ==
        (share > 0.97 ? "pass" : "reject, error claim-mismatch"));
}

}  // namespace
}  // namespace gaia::test
