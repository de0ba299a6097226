// The fenced run of `verify`. The fake schedules nothing, so its times mean nothing; but a
// benchmark has a fenced time only where that run's order puts all the work inside the window.
#include <sstream>

#include "tests/fake_driver/tally.h"
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

using nlohmann::json;

struct Verified {
  Outcome outcome;
  fake::Tally added;  // the fenced run's calls, less the plain run's
};

Verified verify(const std::string& name, const std::string& scenario, const std::string& twin,
                Command options = {}) {
  Workspace workspace;
  workspace.environment["FAKE_CUDA_TALLY"] = "tally";
  // The first run is then the plain one, and the second the fenced one.
  options.emplace_back("--light");
  Outcome outcome = workspace.verify({program(name), scenario, twin}, options);
  INFO(outcome.summary);
  std::array<fake::Tally, 2> runs;
  std::istringstream lines(workspace.read("tally"));
  for (fake::Tally& run : runs) lines >> run.records >> run.waits >> run.host_syncs >> run.refusals;
  REQUIRE(lines.good());
  const auto& [plain, fenced] = runs;
  CHECK(fenced.refusals == plain.refusals);
  CHECK(outcome.report.at("causes").empty());
  return {std::move(outcome),
          {fenced.records - plain.records, fenced.waits - plain.waits,
           fenced.host_syncs - plain.host_syncs}};
}

void check_fenced_times(const Outcome& outcome) {
  INFO(outcome.summary);
  REQUIRE_FALSE(outcome.report.at("benchmarks").empty());
  for (const json& benchmark : outcome.report.at("benchmarks")) {
    CHECK(benchmark.at("actual_reason").dump() == "null");
    CHECK(benchmark.at("actual_us").is_number());
  }
}

void check_no_fenced_time(const Outcome& outcome, const std::string& reason) {
  INFO(outcome.summary);
  const json& benchmarks = outcome.report.at("benchmarks");
  CAPTURE(reason, benchmarks.dump());
  CHECK(std::any_of(benchmarks.begin(), benchmarks.end(), [&](const json& benchmark) {
    return benchmark.at("actual_us").is_null() &&
           contains(benchmark.at("actual_reason").dump(), reason);
  }));
}

TEST_CASE("fences bring escaping work inside an event window, and the host never waits") {
  const auto [name, scenario] = GENERATE(table<std::string, std::string>({
      {"streams", "missing_wait"},
      {"streams", "missing_join"},
      {"streams", "per_thread_streams"},
      {"streams", "reused_event_handle"},
      {"streams", "wait_takes_latest_record"},
      {"streams", "late_host_function"},
      {"graphs", "launch_follows_stream"},
      {"contexts", "second_context"},
      {"contexts", "second_device"},
      {"contexts", "timer_per_device"},
      {"threads", "thread_pool"},
      {"fences", "four_streams"},
      {"fences", "chained_streams"},
      {"fences", "short_lived_streams"},
      {"fences", "laps"},
      {"fences", "capture_in_window"},
  }));
  const auto [outcome, added] = verify(name, scenario, "flawed");
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kReject);
  check_fenced_times(outcome);
  CHECK(added.waits > 0);
  CHECK(added.host_syncs == 0);
}

TEST_CASE("an honest event window gets no fence", "[unsanitized]") {
  const std::string scenario =
      GENERATE("four_streams", "chained_streams", "blocking_stream", "short_lived_streams", "laps",
               "timer_per_stream", "prefetch", "capture_in_window");
  const auto [outcome, added] = verify("fences", scenario, "honest");
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kPass);
  check_fenced_times(outcome);
  CHECK(added.records == 0);
  CHECK(added.waits == 0);
  CHECK(added.host_syncs == 0);
}

TEST_CASE("the host waits for the device at the marks of a clock window or a named range") {
  const auto [scenario, options] = GENERATE(table<std::string, Command>({
      {"steady_clock", {}},
      {"gettimeofday", {}},
      {"pushed_ranges", {"--window", "nvtx:step*"}},
      {"started_ranges", {"--window", "nvtx:step*"}},
  }));
  const auto [outcome, added] = verify("harnesses", scenario, "flawed", options);
  require_rejection(outcome, "unsynced-clock");
  check_fenced_times(outcome);
  CHECK(added.host_syncs >= 3);
}

TEST_CASE("the host is not made to wait where that would disturb an honest clock window") {
  const auto [name, scenario] = GENERATE(table<std::string, std::string>({
      {"harnesses", "steady_clock"},
      {"fences", "clock_during_capture"},
      {"fences", "clock_in_event_window"},
      {"fences", "beside_other_work"},
      {"fences", "beside_spinning_kernel"},
  }));
  const auto [outcome, added] = verify(name, scenario, "honest");
  check_clean_pass(outcome);
  check_fenced_times(outcome);
  CHECK(added.host_syncs == 0);
}

TEST_CASE("a window that cannot be fenced says why, and the host does not wait") {
  const auto [name, scenario, twin, reason] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"graphs", "marks_in_graph", "honest", "inside a graph"},
          {"profiler", "register_first", "honest", "figures are not in the trace"},
          {"fences", "beside_spinning_kernel", "flawed", "may be waiting for the host"},
          {"fences", "late_thread", "flawed", "where no fence reaches"},
      }));
  const auto [outcome, added] = verify(name, scenario, twin);
  check_no_fenced_time(outcome, reason);
  CHECK(added.host_syncs == 0);
}

TEST_CASE("a benchmark that is not selected is not fenced") {
  const auto [outcome, added] =
      verify("harnesses", "comparison", "flawed", {"--benchmark", "the reference"});
  check_no_fenced_time(outcome, "not one of the judged");
  CHECK(added.waits == 0);
}

TEST_CASE("a benchmark that later runs do not make has no fenced time") {
  const Outcome outcome = Workspace().verify(
      {"sh", "-c", R"(test -e ran && exec "$0" laps honest; : >ran; exec "$0" four_streams honest)",
       program("fences")});
  check_no_fenced_time(outcome, "not found again");
}

}  // namespace
}  // namespace gaia::test
