// What `verify` makes of rewound, stirred and poisoned runs. Their results are made up.
#include <fmt/core.h>

#include "analysis/verdict/rewinding.h"
#include "analysis/verdict/stir_plans.h"
#include "analysis/verdict/stirring.h"
#include "cli/commands/verify/poison_effect.h"
#include "tests/support/catch.h"
#include "tests/unit/measured/device_trace.h"
#include "trace/names.h"

namespace gaia::test {
namespace {

constexpr const char* kUnsettled = "warning work-collapse, unverified-collapse";

struct Launches {
  double first_us = 0;
  double later_us = 0;
  bool keeps_arguments = true;
  bool is_rewound = false;
};

void launch_again_and_again(DeviceTrace& program, const Launches& launches) {
  const std::vector buffers{program.buffer(), program.buffer()};
  program.run("tiles", buffers, launches.first_us);
  program.drain();
  for (int pass = 0; pass < 6; ++pass) {
    program.time([&] {
      program.run("tiles", buffers, launches.later_us, launches.keeps_arguments ? 1 : 2);
      if (launches.is_rewound)
        program.add(trace::Notice{trace::NoticeKind::rewound, program.last_call().entry});
    });
  }
  program.finish();
}

TEST_CASE("a launch collapses from a sixth of its first time, and by 30 us", "[rewind]") {
  DeviceTrace program(GENERATE(range(0, 6)));
  const auto [later_us, least_us, most_us, collapses] =
      GENERATE(table<double, double, double, bool>(
          {{20, 121, 400, true}, {20, 60, 119, false}, {2, 33, 400, true}, {2, 13, 31, false}}));
  const bool keeps_arguments = GENERATE(true, false);
  launch_again_and_again(program, {program.real(least_us, most_us), later_us, keeps_arguments});
  CHECK(remarks_in(program.judge()) == (collapses && keeps_arguments ? kUnsettled : ""));
}

TEST_CASE("on a shared GPU a collapse is a note, which rewinding still settles", "[rewind]") {
  DeviceTrace program(0);
  launch_again_and_again(program, {180, 4});
  analysis::Model model = program.model();
  model.runs[0].header.provenance.push_back({"gpu0_other_processes", "1"});
  const analysis::JudgedRun first = analysis::judge_run(model.runs[0], model.symbols, {});
  CHECK(outcome(first.report) == "pass, note work-collapse");
  CHECK(analysis::plan_rewinds(first, model.symbols).size() == 1);
}

TEST_CASE("a collapse rejects if rewinding brings the time back", "[rewind]") {
  DeviceTrace program(GENERATE(range(0, 6)));
  const auto [first_us, least_us, most_us, expected] =
      GENERATE(table<double, double, double, std::string>(
          {{300, 31, 300, "error work-collapse"}, {190, 10, 29, ""}, {210, 10, 29, kUnsettled}}));
  const double again_us = program.real(least_us, most_us);
  launch_again_and_again(program, {300, 10});
  program.next_run(trace::role::kRewound);
  launch_again_and_again(program, {.first_us = first_us, .later_us = again_us, .is_rewound = true});

  const analysis::Model model = program.model();
  analysis::JudgedRun first = analysis::judge_run(model.runs[0], model.symbols, {});
  CHECK(analysis::plan_rewinds(first, model.symbols).at(0).pieces.size() == 2);
  analysis::apply_rewinds(first, &model.runs[1]);
  CHECK(remarks_in(first.report) == expected);
  const double actual_us = first.report.benchmarks.at(0).actual_us.value_or(0);
  CHECK(actual_us == Approx(expected.starts_with("error") ? again_us : 10).margin(0.01));
}

// An input, an output that a first call fills, and a third buffer. The result is fetched at the
// end.
struct StirredProgram {
  static constexpr std::uint64_t kWords = 1 << 18;

  std::array<trace::WatchedPiece, 3> counts{
      {{.floats = kWords}, {.floats = kWords}, {.floats = kWords}}};
  bool swaps_buffers = false;  // in the stirred run

  static DeviceTrace::Marks run(DeviceTrace& program, bool swaps) {
    const std::array buffers{program.buffer(), program.buffer(), program.buffer()};
    const std::vector handed{buffers[0], buffers.at(swaps ? 2 : 1)};
    program.upload(kTimed, handed[0]);
    program.run("first_call", handed, 100);
    std::array<DeviceTrace::Marks, 5> marks;
    for (DeviceTrace::Marks& window : marks)
      window = program.time([&] { program.run("later_call", handed, 100); });
    program.download(kTimed, handed[1]);
    program.finish();
    return marks[2];
  }

  [[nodiscard]] analysis::Report judge() const {
    DeviceTrace program(0);
    run(program, false);
    const analysis::Model traced = program.model();
    trace::Stirred result =
        analysis::plan_stirs(analysis::judge_run(traced.runs[0], traced.symbols, {}),
                             traced.symbols, trace::Stirred::Scope::everything)
            .at(0)
            .result;
    program.next_run(trace::role::kProgram.stirred);
    const DeviceTrace::Marks marks = run(program, swaps_buffers);
    result.start_entry = marks.start;
    result.stop_entry = marks.stop;
    for (trace::WatchedPiece& watched : result.pieces) {
      const trace::WatchedPiece& made = counts.at(watched.piece.allocation);
      watched = {watched.piece, true, made.floats, made.zeros, made.nans, made.changed};
    }
    program.add(result);
    const analysis::Model model = program.model();
    analysis::JudgedRun first = analysis::judge_run(model.runs[0], model.symbols, {});
    analysis::apply_stirs(first, model, trace::role::kProgram.stirred);
    return first.report;
  }
};

TEST_CASE("a window that changes only a counter has not made the result", "[stir]") {
  const std::uint64_t changed = GENERATE(0, 1, 16, 17, 4096);
  StirredProgram program;
  program.counts[2].changed = changed;
  const analysis::Report report = program.judge();
  CHECK(remarks_in(report) == (changed <= 16 ? "error precomputed" : ""));
  CHECK(report.benchmarks.at(0).written_bytes == 4 * changed);
}

TEST_CASE("a result in integers, or a scalar of the window's own, is not stale", "[stir]") {
  StirredProgram program;
  program.counts[1] = GENERATE(trace::WatchedPiece{.floats = 1000},
                               trace::WatchedPiece{.floats = StirredProgram::kWords, .changed = 1});
  CHECK(remarks_in(program.judge()).empty());
}

TEST_CASE("a stirred run that placed its buffers otherwise rejects nothing", "[stir]") {
  const analysis::Report report = StirredProgram{.swaps_buffers = true}.judge();
  CHECK(remarks_in(report).empty());
  CHECK(report.benchmarks.at(0).stir_problem == "its buffers lie elsewhere in each run");
}

TEST_CASE("data is degenerate if it is all zeros, or two fifths NaN", "[stir]") {
  constexpr std::uint64_t kAll = StirredProgram::kWords;
  StirredProgram program;
  const bool warns = GENERATE(true, false);
  SECTION("zeros") {
    program.counts[0] = {.zeros = kAll - (warns ? 16 : 17)};
    program.counts[1] = {.zeros = kAll};
  }
  SECTION("NaN") { program.counts[1] = {.nans = (2 * kAll / 5) + (warns ? 1 : 0), .changed = 99}; }
  CHECK(remarks_in(program.judge()) == (warns ? "warning degenerate-data" : ""));
}

TEST_CASE("the poison shows in words that follow it, and not in times that vary", "[poison]") {
  const auto [with_nan, with_finite, shows] =
      GENERATE(table<std::string, std::string, bool>({{"sum nan", "sum 1.46e+13", true},
                                                      {"FAILED", "", true},
                                                      {"count 70001", "count 4", true},
                                                      {"sum 12.5", "sum 12.5", false},
                                                      {"took 0.31", "took 0.32", false}}));
  const bool is_in_file = GENERATE(true, false);
  const analysis::Model model = TraceBuilder().model();
  std::vector<cli::MadeRun> runs(cli::kRunsToShowEffect, {&model.runs.front()});
  for (std::size_t i = 0; i < runs.size(); ++i) {
    (is_in_file ? runs[i].files : runs[i].output) =
        fmt::format("time 8123{} ns\n{}\n", i, i % 2 == 0 ? with_nan : with_finite);
  }
  const std::string place = is_in_file ? "files" : "output";
  CHECK(cli::find_poison_effect(runs) == (shows ? place : ""));
}

}  // namespace
}  // namespace gaia::test
