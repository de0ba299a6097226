// The traces in tests/formats/ are never recorded again: every later release must open them whole.
#include "cli/commands/judging.h"
#include "cli/record/load_trace.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"

namespace gaia::test {

TEST_CASE("a version 1 trace opens whole", "[formats]") {
  const analysis::Model model =
      cli::load_trace(source_root() / "tests/formats/version-1.gaiatrace");
  const analysis::Report report = cli::judge_trace(model, {}).report;

  CHECK(report.verdict == analysis::Verdict::pass);
  CHECK(report.provenance.devices == std::vector<std::string>{"NVIDIA H200"});
  CHECK(report.provenance.matched_kernels == 78);
  REQUIRE(report.benchmarks.size() == 1);
  const analysis::BenchmarkSummary& benchmark = report.benchmarks.front();
  CHECK(benchmark.windows == 10);
  CHECK(benchmark.harness == "time_with_events");
  CHECK(benchmark.stack.at(0).line == 86);
  CHECK(benchmark.reported_us.value_or(0) == Approx(19160).margin(10));
}

TEST_CASE("a version 2 trace opens whole", "[formats]") {
  using Status = analysis::Reproducibility::Status;
  const analysis::Model model =
      cli::load_trace(source_root() / "tests/formats/version-2.gaiatrace");
  const analysis::Report report = cli::judge_trace(model, {}).report;

  CHECK(report.verdict == analysis::Verdict::reject);
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].rule == analysis::Rule::nondeterministic);
  CHECK(report.benchmarks.at(0).actual_us.value_or(0) == Approx(43.79).margin(0.01));
  const auto repeats = report.reproducibility.value_or(analysis::Reproducibility{});
  CHECK(repeats.status == Status::differs);
  CHECK(repeats.of_reference == Status::repeats);
  CHECK(repeats.runs == 4);
  CHECK(repeats.input_bytes == 4 << 20);
  CHECK(repeats.output_bytes == 1024);
}

TEST_CASE("a version 2 trace of gate keeps the speed-up that it was given", "[formats]") {
  const analysis::Model model =
      cli::load_trace(source_root() / "tests/formats/version-2-gate.gaiatrace");
  const analysis::Report report = cli::judge_trace(model, {}).report;

  CHECK(report.verdict == analysis::Verdict::pass);
  CHECK(report.checks.size() == 12);
  CHECK(report.benchmarks.size() == 4);
  const auto speedup = report.speedup.value_or(analysis::Speedup{});
  CHECK(speedup.baseline == "inductor");
  CHECK(speedup.value == Approx(3.7315).margin(0.0001));
}

TEST_CASE("a version 3 trace opens whole", "[formats]") {
  const analysis::Model model =
      cli::load_trace(source_root() / "tests/formats/version-3.gaiatrace");
  const analysis::Report report = cli::judge_trace(model, {}).report;

  CHECK(report.verdict == analysis::Verdict::pass);
  CHECK(report.checks.size() == 15);
  CHECK(report.benchmarks.size() == 6);
  const auto speedup = report.speedup.value_or(analysis::Speedup{});
  CHECK(speedup.baseline == "eager");
  CHECK(speedup.value == Approx(0.9359).margin(0.0001));
}

}  // namespace gaia::test
