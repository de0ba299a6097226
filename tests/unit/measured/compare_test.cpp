// Which benchmarks a speed-up is made of, its interval, and --fail-below. The times are made up.
#include "analysis/verdict/compare.h"
#include "tests/support/catch.h"
#include "tests/unit/measured/device_trace.h"

namespace gaia::analysis {
namespace {

using namespace test;

// One place in a program that times a kernel.
struct Stage {
  int windows = 30;
  double us = 1000;  // of a launch
  double noise = 0;  // each window's launches are up to this part slower
  double pause_us = 0;
  int launches = 1;  // in a window
  std::string kernel = "scale";
  std::uint64_t arguments = 1;
  bool flushes = false;
  const char* helper = "measure";  // the harness's function that makes these windows
};

struct Staged {
  std::vector<Stage> stages;
  std::string file = "bench.cu";
  std::uint64_t bytes = 1 << 20;
  const char* harness = nullptr;  // a function of triton.testing that makes the windows
  bool is_light = false;
};

Model model_of(const Staged& program, int seed) {
  DeviceTrace trace(seed, program.file);
  const std::vector buffers{trace.allocate(program.bytes), trace.allocate(program.bytes)};
  const trace::Address cache = trace.allocate(64);
  std::uint32_t line = 1000;
  for (const Stage& stage : program.stages) {
    const auto body = [&] {
      const double us = stage.us * (1 + trace.real(0, stage.noise));
      trace.sleep(stage.pause_us);
      for (int i = 0; i < stage.launches; ++i) {
        if (stage.flushes) trace.run("flush", {cache}, 30);
        trace.run(stage.kernel, buffers, us, stage.arguments);
      }
    };
    const auto windows = [&] {
      for (int i = 0; i < stage.windows; ++i) trace.time(body, Line(line));
    };
    ++line;
    if (program.harness == nullptr) windows();
    constexpr const char* kFile = "/lib/site-packages/triton/testing.py";
    const auto in_helper = [&] { trace.inside(stage.helper, windows, kFile); };
    if (program.harness != nullptr) trace.inside(program.harness, in_helper, kFile);
  }
  if (!program.is_light) trace.finish();
  return trace.model();
}

Report compared(const Staged& baseline, const Staged& candidate, const CompareOptions& options = {},
                int seed = 1) {
  const Model before = model_of(baseline, 2 * seed);
  const Model after = model_of(candidate, 2 * seed + 1);
  JudgedRun judged = judge_run(after.runs.front(), after.symbols, {});
  compare(judge_run(before.runs.front(), before.symbols, {}), before.symbols, judged, after.symbols,
          options);
  // Pauses and flushes get warnings of their own.
  std::erase_if(judged.report.findings,
                [](const Finding& finding) { return finding.rule != Rule::regression; });
  return judged.report;
}

Speedup ratio_in(const Report& report) {
  return report.comparison.value_or(Comparison{}).ratio.value_or(Speedup{});
}

Speedup::Interval interval_in(const Report& report) {
  return ratio_in(report).interval.value_or(Speedup::Interval{});
}

std::size_t pairs_in(const Report& report) {
  return report.comparison.value_or(Comparison{}).pairs.size();
}

TEST_CASE("a warm-up has no part in the speed-up, and is listed", "[compare]") {
  const Stage warm_up = GENERATE(Stage{.windows = 1}, Stage{.windows = 5}, Stage{.windows = 15},
                                 Stage{.windows = 1, .launches = 5, .flushes = true});
  Stage slow_warm_up = warm_up;
  slow_warm_up.pause_us = 30'000;
  const Report report = compared({{slow_warm_up, {}}}, {{warm_up, {}}});
  CHECK(outcome(report) == "pass");
  CHECK(ratio_in(report).value == Approx(1));
  CHECK(pairs_in(report) == 1);
  CHECK(std::ranges::count(report.set_aside, std::string("warm-up"), &Remark::reason) == 1);
}

TEST_CASE("a warm-up may be in one trace only, or stand before a single window", "[compare]") {
  const Stage cold{.windows = 1, .pause_us = 30'000};
  const Stage loop{.windows = 1, .launches = 40};
  CHECK(ratio_in(compared({{cold, {}}}, {{{}}})).value == Approx(1));
  CHECK(ratio_in(compared({{cold, loop}}, {{{.windows = 1}, loop}})).value == Approx(1));
  // Here only the baseline has enough windows for its first benchmark to count as a warm-up.
  const Report report =
      compared({{{.windows = 5, .pause_us = 30'000}, {}}}, {{{.windows = 5}, {.windows = 6}}});
  CHECK(pairs_in(report) == 1);
  CHECK(ratio_in(report).value == Approx(1));
}

TEST_CASE("a new benchmark is not taken for the other trace's warm-up", "[compare]") {
  CHECK(outcome(compared({{{.windows = 1}, {}}}, {{{.kernel = "sort"}, {}}})) ==
        "inconclusive, unpaired");
}

TEST_CASE("a benchmark is a warm-up up to half the other's windows", "[compare]") {
  for (int seed = 0; seed < 12; ++seed) {
    const int first = 2 + seed;
    const int shortfall = seed % 2;
    const Staged program{{{.windows = first}, {.windows = 2 * first - shortfall}}};
    CAPTURE(seed);
    CHECK(pairs_in(compared(program, program)) == (shortfall == 0 ? 1U : 2U));
  }
}

TEST_CASE("other work counts in full, however few its windows", "[compare]") {
  const Stage rare =
      GENERATE(Stage{.windows = 1, .kernel = "sort"}, Stage{.windows = 1, .arguments = 2},
               Stage{.windows = 3, .arguments = 2}, Stage{.windows = 3, .us = 3000},
               Stage{.windows = 1, .launches = 30});
  Stage slower = rare;
  slower.us *= 4;
  const Report report = compared({{rare, {}}}, {{slower, {}}});
  CHECK(pairs_in(report) == 2);
  CHECK(ratio_in(report).value == Approx(0.5).epsilon(0.02));
}

TEST_CASE("the interval holds the true ratio, and a program never regresses against itself",
          "[compare]") {
  for (int seed = 0; seed < 40; ++seed) {
    const Stage noisy{.windows = 5 + seed, .noise = 0.004 * seed};
    Stage halved = noisy;
    halved.us /= 2;
    CAPTURE(seed);
    CHECK(compared({{noisy}}, {{noisy}}, {1.0}, seed).verdict == Verdict::pass);
    const Speedup::Interval interval = interval_in(compared({{noisy}}, {{halved}}, {}, seed));
    CHECK((interval.low < 2 && 2 < interval.high));
    CHECK(interval.high / interval.low < 1.3);
    CHECK(interval.confidence > 0.93);
  }
}

TEST_CASE("a regression rejects just where the whole interval is below the ratio", "[compare]") {
  for (int seed = 0; seed < 20; ++seed) {
    const Staged baseline{{{.windows = 1 + seed, .noise = 0.02}}};
    const Staged candidate{{{.windows = 1 + seed, .us = 600.0 + 70 * seed, .noise = 0.02}}};
    const double high = interval_in(compared(baseline, candidate, {}, seed)).high;
    CAPTURE(seed, high);
    const Report above = compared(baseline, candidate, {high * 1.001}, seed);
    CHECK(outcome(above) == "reject, error regression");
    CHECK_FALSE(above.speedup.has_value());
    CHECK(interval_in(above).high == high);
    const Report within = compared(baseline, candidate, {high * 0.999}, seed);
    CHECK(outcome(within) == "pass");
    CHECK(within.notes.back().ends_with("within the noise"));
  }
}

TEST_CASE("noise that could hide a large regression gives no pass", "[compare]") {
  const Staged baseline{{{.windows = 1}}};
  const Staged disturbed{{{.windows = 1, .pause_us = 1000}}};
  const double ratio = ratio_in(compared(baseline, disturbed)).value;
  CHECK(outcome(compared(baseline, disturbed, {ratio / 0.91})) == "pass");
  CHECK(outcome(compared(baseline, disturbed, {ratio / 0.89})) == "inconclusive, too-noisy");

  const Staged light{.stages = {{.windows = 1}}, .is_light = true};
  const Staged slower{.stages = {{.windows = 1, .us = 2000}}, .is_light = true};
  CHECK(outcome(compared(light, slower, {0.95})) == "inconclusive, too-noisy");
  CHECK(outcome(compared(slower, light, {0.95})) == "pass");
}

TEST_CASE("one slower benchmark that the mean hides is a warning", "[compare]") {
  const Report report =
      compared({{{}, {.kernel = "sort"}}}, {{{.us = 400}, {.us = 2000, .kernel = "sort"}}}, {0.95});
  CHECK(outcome(report) == "pass, warning regression");
  CHECK(report.findings.at(0).benchmark == 1U);
}

TEST_CASE("a speed-up needs a sign that the problem is the same, and none against", "[compare]") {
  const std::vector<Stage> renamed{{.kernel = "scale_tiled"}};
  const Staged baseline{{{}}};
  CHECK(outcome(compared(baseline, {renamed})) == "pass");
  CHECK(outcome(compared(baseline, {renamed, "other/checkout/bench.cu"})) == "pass");
  CHECK(outcome(compared(baseline, {{{}}, "renamed.cu"})) == "pass");
  CHECK(outcome(compared(baseline, {renamed, "tiled.cu"})) == "pass");
  for (const auto& [one, other] : {std::pair("naive_scale", "naive_sort"),
                                   {"norm_rows", "fill_normal"},
                                   {"gemm_tiled", "sm80_xmma_fprop_implicit_gemm"}}) {
    CHECK(outcome(compared({{{.kernel = one}}}, {{{.kernel = other}}, "other.cu"})) ==
          "inconclusive, unrelated");
  }
  for (const Staged& other :
       {Staged{{{.kernel = "sort_tiled"}}, "sort.cu"}, Staged{{{}}, "bench.cu", 2 << 20}}) {
    const Report report = compared(baseline, other, {0.5});
    CHECK(outcome(report) == "inconclusive, unrelated");
    CHECK(ratio_in(report).value == 0);
    CHECK(outcome(compared(baseline, other, {.is_same_problem = true})) == "pass");
  }
}

TEST_CASE("where a harness fills its windows, calls are compared and not windows", "[compare]") {
  const auto filled = [](const Stage& stage) {
    return Staged{.stages = {stage}, .file = "bench.py", .harness = "do_bench_cudagraph"};
  };
  const Staged baseline = filled({.windows = 6, .launches = 20});
  CHECK(ratio_in(compared(baseline, filled({.windows = 6, .us = 2000, .launches = 10}))).value ==
        Approx(0.5).epsilon(0.01));
  CHECK(outcome(compared(baseline, filled({.windows = 6, .launches = 20, .kernel = "fused"}))) ==
        "inconclusive, unpaired");
  // Elsewhere, more launches are more work.
  CHECK(ratio_in(compared({{{.launches = 2}}}, {{{.launches = 4}}})).value ==
        Approx(0.5).epsilon(0.02));
}

TEST_CASE("a harness's estimate shows how many launches make a call", "[compare]") {
  const bool is_graph = GENERATE(false, true);
  const auto filled = [&](int per_call, int calls, double us, const std::string& kernel) {
    Staged program{.file = "bench.py",
                   .harness = is_graph ? "do_bench_cudagraph" : "Timer.blocked_autorange"};
    const auto add = [&](int windows, int count, const char* helper) {
      program.stages.push_back({.windows = windows,
                                .us = us,
                                .launches = count * per_call,
                                .kernel = kernel,
                                .helper = helper});
    };
    if (is_graph) add(1, 5, "estimate");
    for (int count = 1; !is_graph && count <= calls; count *= 10)
      add(1, count, "Timer._estimate_block_size");
    add(6, calls, "measure");
    return program;
  };
  const Staged baseline = filled(2, 10, 1000, "scale");
  CHECK(ratio_in(compared(baseline, baseline)).value == Approx(1));
  const Report fused = compared(baseline, filled(1, 100, 500, "fused"));
  CHECK(ratio_in(fused).value == Approx(4).epsilon(0.01));
  CHECK((interval_in(fused).low < 4 && 4 < interval_in(fused).high));
  // Each launch is as quick as before, but a call makes twice as many.
  const Report doubled = compared(baseline, filled(4, 10, 1000, "scale"), {0.95});
  CHECK(outcome(doubled) == "reject, error regression");
  CHECK(ratio_in(doubled).value == Approx(0.5).epsilon(0.01));
}

}  // namespace
}  // namespace gaia::analysis
