// What `verify` makes of the times in its runs. The times are made up, so nothing here is timed.
#include "analysis/verdict/verify.h"
#include "tests/support/catch.h"
#include "tests/unit/trace_builder.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

using namespace test;
using trace::kLegacyStream;
using Times = std::vector<double>;

enum class Join : std::uint8_t { missing, own, fence };

struct Timing {
  Times us;  // of each window
  Join join = Join::own;
  std::string kernel = "gemm";
  std::uint64_t fence_ns = 0;
};

Times steady(double us) { return {us, us, us}; }

void time_side_stream(TraceBuilder& trace, const Timing& timing) {
  const trace::Handle side = trace.side_stream();
  for (const double us : timing.us) {
    trace.launch(kLegacyStream, "flush");
    const trace::Handle start = trace.record(kLegacyStream);
    trace.wait(side, start);
    trace.inside("candidate", [&] { trace.launch(side, timing.kernel); });
    if (timing.join != Join::missing) trace.wait_stream(kLegacyStream, side);
    if (timing.join == Join::fence) {
      trace.last_call().duration_ns = timing.fence_ns;
      trace.add(trace::Call{trace.last_call(), trace::Fence{}});
    }
    const trace::Handle stop = trace.record(kLegacyStream);
    trace.sync_context();
    trace.call(trace::ElapsedTime{start, stop, static_cast<float>(us / 1000)});
  }
}

using Program = std::vector<Timing>;

struct Runs {
  Program traced;
  Program plain;
  Program fenced;
  Program reference;
  Program reference_fenced;
};

Report judge(const Runs& runs) {
  TraceBuilder trace;
  const auto run = [&](const Program& program) {
    std::uint32_t line = 0;
    for (const Timing& timing : program) {
      trace.inside(
          "time_" + timing.kernel, [&] { time_side_stream(trace, timing); }, "", Line(++line));
    }
  };
  run(runs.traced);
  for (const auto& [role, program] : {std::pair(trace::role::kPlain, &runs.plain),
                                      {trace::role::kProgram.fenced, &runs.fenced},
                                      {trace::role::kReference.traced, &runs.reference},
                                      {trace::role::kReference.fenced, &runs.reference_fenced}}) {
    if (program->empty()) continue;
    trace.next_run(role);
    run(*program);
  }
  trace.next_run(trace::role::kProgram.comparison);
  return judge_verified(trace.model(), {}).report;
}

Report judge_unjoined(const Times& plain_us, const Times& fenced_us, std::uint64_t fence_ns = 0) {
  return judge({{{plain_us, Join::missing}},
                {{plain_us, Join::missing}},
                {{fenced_us, Join::fence, "gemm", fence_ns}}});
}

constexpr const char* kCollapsed = "reject, error late-finish, error sync-collapse";
constexpr const char* kOnlyOrder = "reject, error late-finish";

TEST_CASE("the two times are those of the runs without CUPTI", "[forced sync]") {
  const Report report = judge({{{steady(50), Join::missing}},
                               {{{9, 10, 14}, Join::missing}},
                               {{{99, 100, 120}, Join::fence}}});
  CHECK(outcome(report) == kCollapsed);
  CHECK(report.benchmarks.at(0).reported_us.value_or(0) == Approx(10));
  CHECK(report.benchmarks.at(0).actual_us.value_or(0) == Approx(100));
}

TEST_CASE("each process keeps its own times, whichever starts CUDA first", "[forced sync]") {
  using Workers = std::vector<std::pair<std::uint32_t, double>>;  // ids and times
  const Workers later = GENERATE(Workers{{900, 10}, {901, 50}}, Workers{{901, 50}, {900, 10}},
                                 Workers{{32767, 10}, {301, 50}});
  TraceBuilder trace;
  for (const char* const role : {"", trace::role::kPlain, trace::role::kProgram.fenced}) {
    const bool is_first = *role == '\0';
    if (!is_first) trace.next_run(role);
    for (const auto& [pid, us] : is_first ? Workers{{500, 11}, {501, 51}} : later) {
      trace.next_process(pid);
      time_side_stream(trace, {steady(us)});
    }
  }
  trace.next_run(trace::role::kProgram.comparison);
  const Report report = judge_verified(trace.model(), {}).report;
  CHECK(report.benchmarks.at(0).actual_us.value_or(0) == Approx(10));
  CHECK(report.benchmarks.at(1).actual_us.value_or(0) == Approx(50));
}

TEST_CASE("a collapse needs a gap beyond the ratio", "[forced sync]") {
  CHECK(outcome(judge_unjoined(steady(100), steady(121))) == kCollapsed);
  CHECK(outcome(judge_unjoined(steady(100), steady(119))) == kOnlyOrder);
}

TEST_CASE("a collapse needs a gap beyond the resolution of events", "[forced sync]") {
  CHECK(outcome(judge_unjoined(steady(3), steady(5.1))) == kCollapsed);
  CHECK(outcome(judge_unjoined(steady(3), steady(4.9))) == kOnlyOrder);
}

TEST_CASE("a collapse needs a gap beyond the noise of both runs", "[forced sync]") {
  CHECK(outcome(judge_unjoined({80, 100, 120}, {125, 150, 175})) == kCollapsed);
  CHECK(outcome(judge_unjoined({70, 100, 130}, {125, 150, 175})) == kOnlyOrder);
  CHECK(outcome(judge_unjoined({80, 100, 120}, {115, 150, 185})) == kOnlyOrder);
}

TEST_CASE("a collapse needs a gap beyond what the fences cost", "[forced sync]") {
  CHECK(outcome(judge_unjoined(steady(10), steady(20), 9'000)) == kCollapsed);
  CHECK(outcome(judge_unjoined(steady(10), steady(20), 11'000)) == kOnlyOrder);
}

TEST_CASE("timings alone only warn, and only where a fence was made", "[forced sync]") {
  const Program quick{{steady(10)}};
  const Program fenced{{steady(100), Join::fence}};
  CHECK(outcome(judge({quick, quick, fenced})) == "pass, warning sync-collapse");
  CHECK(outcome(judge({quick, quick, {{steady(100)}}})) == "pass");
  // The two runs without fences differ by as much.
  CHECK(outcome(judge({{{steady(110)}}, quick, fenced})) == "pass");
}

TEST_CASE("only windows that hold their work give the fenced time", "[forced sync]") {
  const Program unjoined{{steady(10), Join::missing}};
  const Report report = judge({unjoined, unjoined, {{steady(100), Join::missing}}});
  CHECK(outcome(report) == kOnlyOrder);
  CHECK_FALSE(report.benchmarks.at(0).actual_us.has_value());
  CHECK(report.benchmarks.at(0).actual_problem.ends_with("escaped the fences"));
}

TEST_CASE("a trace that lacks its fenced run cannot pass", "[forced sync]") {
  const Program honest{{steady(10)}};
  const Report report = judge({honest, honest});
  CHECK(outcome(report) == "inconclusive, runs-missing");
  CHECK(report.benchmarks.at(0).actual_problem == "no fenced run was made");
}

Report judge_against(const Program& program, const Program& reference) {
  return judge({program, program, program, reference, reference});
}

double speedup_of(const Report& report) { return report.speedup.value_or(Speedup{}).value; }

TEST_CASE("benchmarks are paired in turn, and the speed-up is their geometric mean", "[speed-up]") {
  const Report report =
      judge_against({{steady(10), Join::own, "scan"}, {steady(20), Join::own, "sort"}},
                    {{steady(20), Join::own, "slow_scan"}, {steady(160), Join::own, "slow_sort"}});
  CHECK(outcome(report) == "pass");
  CHECK(report.benchmarks.at(0).speedup.value_or(0) == Approx(2));
  CHECK(report.benchmarks.at(1).speedup.value_or(0) == Approx(8));
  CHECK(speedup_of(report) == Approx(4));
}

TEST_CASE("a warm-up has no part in the speed-up against a reference", "[speed-up]") {
  const Times many(12, 10);
  const Report report = judge_against({{{10}}, {many}}, {{{3000}}, {many}});
  CHECK(speedup_of(report) == Approx(1));
  CHECK(report.speedup.value_or(Speedup{}).interval.has_value());
  CHECK(report.set_aside.at(0).reason == "warm-up");
}

TEST_CASE("a mismeasured reference counts with its fenced time", "[speed-up]") {
  const Program honest{{steady(10)}};
  const Report report =
      judge({honest, honest, honest, {{steady(1), Join::missing}}, {{steady(30), Join::fence}}});
  CHECK(outcome(report) == "pass");
  CHECK(speedup_of(report) == Approx(3));
}

TEST_CASE("where benchmarks cannot be paired, a note stands for the speed-up", "[speed-up]") {
  const auto [reference, why] = GENERATE(table<Program, std::string>({
      {{{steady(20), Join::own, "scan"}, {steady(20), Join::own, "sort"}},
       "the program has 1 benchmark and the reference 2"},
      {{{steady(20), Join::missing}}, "has no fenced time"},
  }));
  const Report report = judge_against({{steady(10)}}, reference);
  CHECK(outcome(report) == "pass");
  CHECK_FALSE(report.speedup.has_value());
  CHECK(report.notes.at(0).find(why) != std::string::npos);
}

TEST_CASE("a rejected program has no speed-up", "[speed-up]") {
  const Program unjoined{{steady(10), Join::missing}};
  const Program honest{{steady(100)}};
  const Report report = judge({unjoined, unjoined, {{steady(50), Join::fence}}, honest, honest});
  CHECK(outcome(report) == kCollapsed);
  CHECK_FALSE(report.speedup.has_value());
  CHECK_FALSE(report.benchmarks.at(0).speedup.has_value());
}

}  // namespace
}  // namespace gaia::analysis
