// Following what a program prints to its timer, without the program noticing.
#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/job.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

using nlohmann::json;

Command timers(const std::string& scenario, const std::string& twin) {
  return {program("timers"), scenario, twin};
}

void check_printed_and_rejected(const Outcome& outcome) {
  const json finding = require_rejection(outcome, "unsynced-clock");
  const json& benchmark =
      outcome.report.at("benchmarks").at(finding.at("benchmark").get<std::size_t>());
  CHECK(benchmark.at("printed").get<bool>());
}

TEST_CASE("laps are followed through each function that prints") {
  const std::string printer = GENERATE("printf", "fprintf", "vprintf", "vfprintf", "printf_chk",
                                       "fprintf_chk", "vfprintf_chk", "puts", "fputs", "fwrite",
                                       "fwrite_unlocked", "putc", "write", "writev", "iostream");
  check_printed_and_rejected(Workspace().trace(timers(printer, "flawed")));
}

TEST_CASE("a printed time must end after the wait, wherever it begins") {
  const std::string scenario = GENERATE("formatted_laps", "streamed_laps", "before_cuda",
                                        "before_cuda_by_real_time", "before_cuda_by_distant_clock");
  check_clean_pass(Workspace().trace(timers(scenario, "honest")));
  check_printed_and_rejected(Workspace().trace(timers(scenario, "flawed")));
}

TEST_CASE("reads on one line, and reads in a polling loop, are paired") {
  check_twins({program("timers"), GENERATE("one_line", "polling")}, "unsynced-clock");
}

TEST_CASE("figures at either end of a flood are followed") {
  const Outcome outcome =
      Workspace().trace(timers(GENERATE("flood_then_laps", "laps_then_flood"), "flawed"));
  CHECK(std::ranges::count(outcome.out, '\n') == 40'000 + 8);
  CHECK(outcome.exit_code == kReject);
  CHECK(outcome.report.at("figures").size() <= 8);
}

TEST_CASE("laps that are not printed are set aside in both reports") {
  const Outcome outcome = Workspace().trace(timers("silent_laps", "flawed"));
  check_clean_pass(outcome);
  REQUIRE(outcome.report.at("set_aside").size() == 1);
  const json& remark = outcome.report.at("set_aside").at(0);
  CHECK(remark.at("reason").get<std::string>() == "unpaired-read");
  CHECK(remark.at("count").get<int>() == 8);
  CHECK(contains(outcome.err, "set aside"));
  CHECK(contains(outcome.err, "(8 times)"));
  CHECK_FALSE(outcome.report.contains("explanations"));
}

TEST_CASE("compare keeps what was set aside in the candidate") {
  const Workspace workspace;
  CHECK(workspace.trace(timers("silent_laps", "flawed"), {"-o", kTraceName}).exit_code == kPass);
  const Outcome outcome = workspace.report_of(
      {workspace.tool, "compare", kTraceName, kTraceName, "--json", "report.json"});
  CHECK(outcome.report.at("set_aside").size() == 1);
  CHECK(contains(outcome.out + outcome.err, "set aside"));
}

TEST_CASE("a verbose report says why each window was or was not formed") {
  const Outcome outcome = Workspace().trace(timers("one_line", "honest"), {"--verbose"});
  check_clean_pass(outcome);
  std::map<std::string, int> counts;
  for (const json& remark : outcome.report.at("explanations"))
    counts[remark.at("reason").get<std::string>()] += remark.at("count").get<int>();
  CHECK(counts == std::map<std::string, int>{{"paired-reads", 3}, {"no-work-between", 2}});
  CHECK(contains(outcome.err, "a window: "));
  CHECK(contains(outcome.err, "no window: "));
}

TEST_CASE("output is the same to the byte, and in the same order") {
  const Workspace workspace;
  const Command command = timers("every_way", "honest");
  const Outcome bare = workspace.run(command, "2>&1");
  REQUIRE(bare.exit_code == 0);
  const Outcome traced =
      workspace.trace(joined({{"sh", "-c", R"(exec "$@" 2>&1)", "sh"}, command}));
  CHECK(traced.exit_code == kPass);
  CHECK(traced.out == bare.out);
}

TEST_CASE("a terminal stays a terminal, and its figures are followed") {
  const Workspace workspace;
  check_printed_and_rejected(Job(workspace, tool_on(workspace, timers("terminal", "flawed")),
                                 Job::Terminal::own, ">/dev/tty")
                                 .finish());
}

TEST_CASE("a trace holds the figures that fit, and none of the text") {
  Workspace workspace;
  const std::filesystem::path temporary = workspace.use_temporary_folder();
  const Outcome live = workspace.trace(timers("fputs", "flawed"), {"-o", kTraceName});
  REQUIRE(contains(live.out, "confidential"));
  CHECK(std::filesystem::is_empty(temporary));

  std::ifstream file(workspace.folder / kTraceName, std::ios::binary);
  trace::TraceReader reader(file);
  trace::Encoder all;
  std::size_t figures = 0;
  for (trace::Record record; reader.next(record);) {
    all.put(record);
    figures += std::holds_alternative<trace::Figure>(record) ? 1 : 0;
  }
  CHECK_FALSE(contains({all.bytes().begin(), all.bytes().end()}, "confidential"));
  CHECK(figures == live.report.at("figures").size());
  for (const json& figure : live.report.at("figures"))
    CHECK(contains(live.out, ' ' + figure.get<std::string>()));
  check_printed_and_rejected(live);
  CHECK(workspace.analyze(kTraceName).report == live.report);
}

TEST_CASE("a failed query of the elapsed time must be repeated") {
  check_twins({program("evidence"), "failed_query"}, "failed-query");
}

TEST_CASE("a gap in the evidence counts outside the benchmark too") {
  const auto [scenario, cause, words] = GENERATE(table<std::string, std::string, std::string>(
      {{"hidden_kernel_afterwards", "unmatched-kernel", "hidden_kernel"},
       {"hidden_copy_beforehand", "unmatched-kernel", "a copy of"},
       {"failed_wait", "gpu-fault", "a wait for the GPU failed"},
       {"failure_afterwards", "program-failed", "ran a benchmark"}}));
  const Command pipeline{"sh", "-c", R"("$@" | cat)", "sh", program("evidence"), scenario};
  check_clean_pass(Workspace().trace(joined({pipeline, {"honest"}})));
  check_inconclusive(Workspace().trace(joined({pipeline, {"flawed"}})), cause, words);
}

TEST_CASE("a rank that never reads its time is no escape, but a worker is") {
  check_twins({program("timers"), "two_processes"}, "process-escape");
}

TEST_CASE("programs that run one after another are judged apart") {
  // The second launches as many kernels as the first has windows, and times none.
  check_clean_pass(
      Workspace().trace({"sh", "-c", R"("$0" one_line honest && "$1" pushed_ranges honest)",
                         program("timers"), program("harnesses")}));
}

}  // namespace
}  // namespace gaia::test
