// What a reader is told: each mistake once, at a line of their own, and the steady state first.
#include "analysis/report/mistakes.h"

#include "analysis/report/formats.h"
#include "cli/commands/judging.h"
#include "cli/record/load_trace.h"
#include "cli/render/render.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"
#include "tests/support/workspace.h"
#include "tests/unit/guesses/variant.h"

namespace gaia::test {
namespace {

using analysis::Mistake;
using analysis::Part;
using Places = std::vector<std::string>;

analysis::Report recorded_report(const std::string& sample, bool is_verbose = false) {
  const auto path = source_root() / "tests/traces" / (sample + ".gaiatrace");
  return cli::judge_trace(cli::load_trace(path), {.verbose = is_verbose}).report;
}

std::size_t count_of_part(const analysis::Report& report, Part part) {
  return static_cast<std::size_t>(
      std::ranges::count(report.benchmarks, part, &analysis::BenchmarkSummary::part));
}

// The line that it points at, and then the others.
Places places_of(const Mistake& mistake) {
  Places places{location_text(mistake.finding->sites.at(0).stack)};
  for (const analysis::Site* const site : mistake.more_sites)
    places.push_back(location_text(site->stack));
  return places;
}

void time_without_wait(TraceBuilder& trace, const TraceBuilder::Body& work,
                       std::uint32_t stop_line = 800) {
  for (int pass = 0; pass < 3; ++pass) {
    trace.sync_context();
    trace.read_clock();
    work();
    trace.read_clock(trace::Clock::monotonic, Line(stop_line));
  }
}

TEST_CASE("a dataclass's generated constructor is no line of the user's", "[mistakes]") {
  const auto [inner, place] = GENERATE(table<std::string, std::string>(
      {{"__post_init__", "bench.py:70"}, {"convert", "<string>:5"}}));
  const std::string package = "/env/site-packages/trainer/loop.py";
  TraceBuilder trace("bench.py");
  const auto launch = [&] { trace.launch(kTimed, "copy", {trace.buffer(), trace.buffer()}); };
  const auto construct = [&, inner = inner] { trace.inside(inner, launch, package, Line(5)); };
  const auto step = [&] { trace.inside("__init__", construct, "<string>"); };
  time_without_wait(trace, [&] { trace.inside("step", step, package, Line(70)); });
  const analysis::Report report = trace.judge();
  CHECK(places_of(analysis::mistakes_of(report).at(0)) == Places{place});
}

TEST_CASE("a training step without a wait is one mistake, at the backward pass", "[mistakes]") {
  const auto [sample, places] = GENERATE(table<std::string, Places>({
      {"unsynced_clock.backward.py", {"backward.py:27"}},
      {"models.resnet.py", {"resnet.py:30", "resnet.py:29"}},
      {"unsynced_clock.training_step.py",
       {"training_step.py:33", "training_step.py:18", "training_step.py:19",
        "training_step.py:34"}},
  }));
  const analysis::Report report = recorded_report(sample);
  const std::string text = cli::render_text(report, {});
  INFO(text);
  const std::vector<Mistake> mistakes = mistakes_of(report);
  REQUIRE(mistakes.size() == 1);
  CHECK(places_of(mistakes[0]) == places);
  CHECK(mistakes[0].finding->sites[0].description.starts_with("runs a backward pass"));
  CHECK(mistakes[0].finding->fix.starts_with("torch.cuda.synchronize()"));
  CHECK(benchmark_of(report, *mistakes[0].finding).windows > 1);
  CHECK(std::ranges::count(text, '\n') <= 24);
}

TEST_CASE("autograd's work belongs to the line that asked for it", "[mistakes]") {
  const std::string autograd = "/env/site-packages/torch/autograd/";
  TraceBuilder trace("train.py");
  std::uint32_t engine = 0;
  const auto backward = [&](std::uint32_t line, bool is_scalar) {
    const auto call = [&] {
      if (is_scalar) trace.launch(kTimed, "fill");
      if (engine == 0)
        trace.inside(
            "run", [&] { engine = trace.start_thread(); }, autograd + "graph.py");
    };
    trace.inside("backward", call, autograd + "__init__.py", Line(line));
    trace.use_thread(engine);
    for (const char* const kernel : {"dgrad", "wgrad"}) {
      trace.launch(kTimed, kernel);
      trace.last_call().stack = trace::StackId::none;
    }
    trace.use_thread(1);
  };
  // The loop is at lines 20 to 24.
  const auto [first_line, is_scalar, place, is_seen] =
      GENERATE(table<std::uint32_t, bool, std::string, bool>({{10, true, "train.py:22", true},
                                                              {22, false, "train.py:22", true},
                                                              {10, false, "train.py:21", false},
                                                              {30, false, "train.py:21", false}}));
  backward(first_line, is_scalar);
  for (int pass = 0; pass < 3; ++pass) {
    trace.read_clock(trace::Clock::monotonic, Line(20));
    trace.launch(kTimed, "forward", {}, 1, Line(21));
    trace.sync_context();
    backward(22, is_scalar);
    trace.launch(kTimed, "update", {}, 1, Line(23));
    trace.read_clock(trace::Clock::monotonic, Line(24));
  }
  const analysis::Report report = trace.judge();
  const std::vector<Mistake> mistakes = mistakes_of(report);
  CAPTURE(first_line, is_scalar);
  REQUIRE(mistakes.size() == 1);
  CHECK(places_of(mistakes[0]) == Places{place, "train.py:23"});
  if (!is_scalar)
    CHECK(mistakes[0].finding->sites[0].description.starts_with(is_seen ? "runs" : "is followed"));
}

TEST_CASE("each clock that lacks a wait is a mistake, however many lines escape it", "[mistakes]") {
  for (int seed = 0; seed < kVariants; ++seed) {
    Variant trace(seed);
    const int clocks = trace.whole(1, 3);
    const int lines = trace.whole(1, 6);
    const auto work = [&] {
      for (int line = 0; line < lines; ++line) trace.work("step", kTimed, Line(900 + line));
    };
    for (int clock = 0; clock < clocks; ++clock) {
      const auto time = [&] {
        time_without_wait(
            trace, [&] { trace.inside("model", work); }, 800 + clock);
      };
      trace.inside(trace.name(), time);
    }
    const analysis::Report report = trace.judge();
    const std::vector<Mistake> mistakes = mistakes_of(report);
    CAPTURE(seed);
    REQUIRE(mistakes.size() == static_cast<std::size_t>(clocks));
    CHECK(places_of(mistakes[0]).size() == static_cast<std::size_t>(lines));
  }
}

TEST_CASE("a suppression lets off its own line of a mistake, and no other", "[mistakes]") {
  TraceBuilder trace;
  time_without_wait(trace, [&] {
    trace.launch(kTimed, "first", {}, 1, Line(901));
    trace.launch(kTimed, "second", {}, 1, Line(902));
  });
  const auto judge = [&](const char* lines) {
    return trace.judge({.policy = {.suppressions = analysis::parse_suppressions(lines)}});
  };
  const analysis::Report partly = judge("*:bench.cu:901");
  CHECK(partly.verdict == analysis::Verdict::reject);
  const std::vector<Mistake> mistakes = mistakes_of(partly);
  REQUIRE(mistakes.size() == 2);
  CHECK(places_of(mistakes[mistakes[0].finding->suppressed ? 1 : 0]) == Places{"bench.cu:902"});
  CHECK(judge("*:bench.cu:90[12]").verdict == analysis::Verdict::pass);
}

TEST_CASE("each stream that is not joined is a mistake", "[mistakes]") {
  const bool has_two_streams = GENERATE(false, true);
  TraceBuilder trace;
  const trace::Handle one = trace.side_stream();
  const trace::Handle other = has_two_streams ? trace.side_stream() : one;
  trace.measure(kTimed, [&] {
    trace.launch(one, "first");
    trace.launch(other, "second");
  });
  const analysis::Report report = trace.judge();
  CHECK(mistakes_of(report).size() == (has_two_streams ? 2 : 1));
}

TEST_CASE("the fix goes where the user can put it", "[mistakes]") {
  const auto [file, fix] = GENERATE(table<std::string, std::string>({
      {"/work/timing.py", "that stops the clock, at timing.py:8"},
      {"/env/site-packages/trainer/profiler.py", "in trainer/profiler.py: subclass or wrap"},
      {"/usr/lib/python3.12/timeit.py", "at the end of the code that is timed"},
  }));
  TraceBuilder trace("train.py");
  const auto time_step = [&] {
    trace.read_clock(trace::Clock::monotonic, Line(6));
    trace.inside(
        "step", [&] { trace.launch(kTimed, "kernel"); }, "train.py", Line(7));
    trace.read_clock(trace::Clock::monotonic, Line(8));
  };
  for (int pass = 0; pass < 6; ++pass) trace.inside("timed", time_step, file, Line(30 + pass / 3));
  const analysis::Report report = trace.judge();
  INFO(cli::render_text(report, {}));
  const std::vector<Mistake> mistakes = mistakes_of(report);
  // Each statement that is handed to timeit needs a wait of its own.
  REQUIRE(mistakes.size() == (file.ends_with("timeit.py") ? 2 : 1));
  CHECK(contains(mistakes[0].finding->fix, fix));
}

TEST_CASE("a helper's mistake is told once, under its callers' rows", "[mistakes]") {
  const analysis::Report report = recorded_report("unsynced_clock.sweep.py");
  const std::string text = cli::render_text(report, {});
  INFO(text);
  const std::vector<Mistake> mistakes = mistakes_of(report);
  REQUIRE(mistakes.size() == 1);
  CHECK(mistakes[0].benchmarks == std::vector<std::size_t>{0, 1, 2, 3, 4, 5});
  for (const char* const part : {"\nsweep.py:28  main → time_call (sweep.py:18), 3 benchmarks",
                                 "\nsweep.py:29  main", "<<<4096>>>", "<<<65536>>>"})
    CHECK(text.find(part) < text.find("error["));
}

TEST_CASE("a sweep is listed at the line that runs it", "[mistakes]") {
  // Where the inputs are made shows whose loop it is, and a file of its own marks a helper.
  const auto [file, caller_makes_inputs, caller] = GENERATE(table<std::string, bool, std::size_t>(
      {{"bench.cu", true, 1}, {"bench.cu", false, 0}, {"timing.h", false, 1}}));
  TraceBuilder trace;
  for (std::uint32_t blocks = 1; blocks <= 12; ++blocks) {
    if (caller_makes_inputs) trace.launch(kTimed, "randomize");
    const auto time_size = [&] {
      if (!caller_makes_inputs) trace.launch(kTimed, "randomize");
      const trace::Handle start = trace.record(kTimed);
      trace.launch(kTimed, "kernel", {}, blocks);
      const trace::Handle stop = trace.record(kTimed);
      trace.sync_context();
      trace.read_elapsed(start, stop);
    };
    trace.inside("time_size", time_size, file);
  }
  const analysis::Report report = trace.judge();
  REQUIRE(report.benchmarks.size() == 12);
  CHECK(report.benchmarks.back().caller == caller);
  const std::string text = cli::render_text(report, {});
  INFO(text);
  for (const char* const part : {"<<<1>>>", "<<<12>>>", "and 4 between these"})
    CHECK(contains(text, part));
  CHECK(contains(cli::render_text(trace.judge({.explains = true}), {}), "<<<3>>>"));
}

TEST_CASE("estimates, time limits and first steps are folded away, and results are not",
          "[mistakes]") {
  const auto [sample, subjects, warm_ups, totals] =
      GENERATE(table<std::string, std::size_t, std::size_t, std::size_t>({
          {"harnesses.triton_sweep.py", 3, 3, 0},
          {"harnesses.inherited_descriptor.cu", 6, 0, 12},
          {"unsynced_clock.laps_honest.py", 1, 1, 0},
          {"unsynced_clock.sweep_honest.py", 6, 0, 0},
          {"unsynced_clock.before_cuda_honest.cu", 2, 0, 0},
      }));
  const analysis::Report report = recorded_report(sample);
  const std::string text = cli::render_text(report, {});
  INFO(text);
  CHECK(count_of_part(report, Part::subject) == subjects);
  CHECK(count_of_part(report, Part::warm_up) == warm_ups);
  CHECK(count_of_part(report, Part::total) == totals);
  CHECK(contains(text, "--verbose also lists") == (warm_ups + totals > 0));
  const std::string verbose = cli::render_text(recorded_report(sample, true), {});
  for (const auto& [mark, count] : {std::pair("[warm-up]", warm_ups), {"[total]", totals}}) {
    CHECK_FALSE(contains(text, mark));
    CHECK(contains(verbose, mark) == (count > 0));
  }
}

TEST_CASE("the steady state comes before a warning of the first step", "[mistakes]") {
  const std::string text =
      cli::render_text(recorded_report("unsynced_clock.training_step_honest.py"), {});
  INFO(text);
  REQUIRE(contains(text, "warning[timed-set-up]"));
  CHECK(text.find("7 clock windows") < text.find("[warm-up]"));
  CHECK(text.find("[warm-up]") < text.find("warning["));
}

TEST_CASE("a log's timestamps take one line of a report", "[mistakes]") {
  const std::string sample = "harnesses.log_timestamps.py";
  const std::string text = cli::render_text(recorded_report(sample), {});
  CHECK(contains(text, "set aside: library-read at log_timestamps.py:18 and 2 more"));
  CHECK_FALSE(contains(text, "log_timestamps.py:26"));
  CHECK(contains(cli::render_text(recorded_report(sample, true), {}), "log_timestamps.py:26"));
}

}  // namespace
}  // namespace gaia::test
