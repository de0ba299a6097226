// The options, reports and failures of `gaia-trace PROGRAM`.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

Command inception(const std::string& twin) { return {program("inception"), twin}; }

std::string place_of(const std::string& tag) {
  return "inception.cpp:" + std::to_string(tagged_line("inception.cpp", tag));
}

TEST_CASE("a finding names the user's own lines through inlined calls") {
  const Outcome outcome = Workspace().trace(inception("flawed"));
  const json stack = require_rejection(outcome, "early-start").at("stack");
  const std::string file = "inception.cpp";
  check_frame(stack.at(0), "convolve", file, tagged_line(file, "launch"));
  check_frame(stack.at(1), "forward", file, tagged_line(file, "convolve"));
  check_frame(stack.at(2), "main", file, tagged_line(file, "forward"));
}

TEST_CASE("without -o, what the folder already holds does not matter") {
  const Workspace workspace;
  std::filesystem::create_directory(workspace.folder / "trace");
  check_clean_pass(workspace.trace(inception("honest")));
}

TEST_CASE("the text report shows the launch and the stream and the timer and the fix") {
  const Outcome outcome = Workspace().trace(inception("flawed"));
  INFO(outcome.summary);
  CHECK(outcome.out == "inception done\n");
  for (const std::string& part :
       Command{"REJECT", place_of("launch"), place_of("create"), place_of("start"), "convolution",
               "priority -1", "non-blocking", "fix:", "StreamWaitEvent"}) {
    CAPTURE(part);
    CHECK(contains(outcome.err, part));
  }
}

TEST_CASE("findings are grouped by call site and not repeated for each window") {
  const Outcome outcome = Workspace().trace(inception("flawed"));
  INFO(outcome.summary);
  CHECK(outcome.report.at("findings").size() == 1);
  REQUIRE(outcome.report.at("benchmarks").size() == 1);
  const json& benchmark = outcome.report.at("benchmarks").at(0);
  CHECK(benchmark.at("kind").get<std::string>() == "event");
  CHECK(benchmark.at("windows").get<int>() == 3);
  CHECK(benchmark.at("reported_us").get<double>() > 0);
  CHECK(benchmark.at("actual_us").get<double>() > 0);
  CHECK(contains(benchmark.at("kernels").dump(), "convolution"));
  CHECK_FALSE(contains(benchmark.at("kernels").dump(), "flush_cache"));
  check_all_kernels_matched(outcome, 3 * (1 + 4));
}

TEST_CASE("without debug information a finding names the function") {
  const Outcome outcome = Workspace().trace({program("inception_without_debug_info"), "flawed"});
  const json frame = require_rejection(outcome, "early-start").at("stack").at(0);
  INFO(frame.dump());
  CHECK(contains(frame.at("function").get<std::string>(), "model::forward"));
  CHECK(contains(frame.at("module").get<std::string>(), "inception_without_debug_info"));
  CHECK(contains(outcome.err, "forward"));
}

TEST_CASE("a finding names the line of a launch that is a tail call") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("harnesses_optimised"), "tail_call", "honest"}));
  const Outcome outcome = workspace.trace({program("harnesses_optimised"), "tail_call", "flawed"});
  const json stack = require_rejection(outcome, "early-start").at("stack");
  const std::string file = "harnesses.cpp";
  check_frame(stack.at(0), "launch_last", file, tagged_line(file, "tail"));
  CHECK(stack.at(1).at("line").get<int>() == tagged_line(file, "caller"));
}

TEST_CASE("without debug information a finding names the function that made a tail call") {
  const Workspace workspace;
  const std::string build = program("harnesses_without_debug_info");
  check_clean_pass(workspace.trace({build, "tail_call", "honest"}));
  const Outcome outcome = workspace.trace({build, "tail_call", "flawed"});
  const json frame = require_rejection(outcome, "early-start").at("stack").at(0);
  INFO(outcome.summary);
  CHECK(contains(frame.at("function").get<std::string>(), "launch_last"));
  CHECK(contains(outcome.err, "launch_last"));
}

TEST_CASE("kernel names are demangled") {
  const Outcome outcome =
      Workspace().trace({program("inception"), "flawed", "_ZN2nn6conv2dILi3EEEvPfi"});
  INFO(outcome.summary);
  CHECK(contains(outcome.err, "nn::conv2d"));
}

TEST_CASE("terminal escapes in a kernel name stay text") {
  const std::string escape =
      GENERATE("\x1b[2J", "\x1b]0;title\x07", "\r", "\xc2\x9b", "\x9b", "\nPASS", "\xe2\x80\xae");
  const Outcome outcome =
      Workspace().trace({program("inception"), "flawed", "before" + escape + "after"});
  require_rejection(outcome, "early-start");
  CHECK(contains(outcome.err, "before"));
  CHECK_FALSE(contains(outcome.err, escape + "after"));
}

TEST_CASE("a light run gives the same verdicts without loading CUPTI") {
  const Workspace workspace;
  require_rejection(workspace.trace(inception("flawed"), {"--light"}), "early-start");
  const Outcome honest = workspace.trace(inception("honest"), {"--light"});
  check_clean_pass(honest);
  CHECK(honest.report.at("benchmarks").at(0).at("actual_us").is_null());
}

TEST_CASE("a strict run rejects on a warning") {
  const Command drained{program("host_waits"), "sync_event", "honest"};
  const Workspace workspace;
  CHECK(workspace.trace(drained).exit_code == kPass);
  CHECK(workspace.trace(drained, {"--strict"}).exit_code == kReject);
  CHECK(workspace.trace(inception("honest"), {"--strict"}).exit_code == kPass);
}

TEST_CASE("JSON on stdout moves the program's output to stderr") {
  const Outcome outcome = Workspace().gaia({"--json", "-", program("inception"), "honest"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kPass);
  CHECK(json::parse(outcome.out).at("verdict").get<std::string>() == "pass");
  CHECK(contains(outcome.err, "inception done"));
}

TEST_CASE("the program keeps its standard streams and other descriptors") {
  const Workspace workspace;
  workspace.write("input", "from stdin\n");
  const Outcome outcome = workspace.trace(
      {"sh", "-c", R"(cat; echo to-stderr >&2; echo three >&3; echo nine >&9; exec "$0" honest)",
       program("inception")},
      {}, "<input 3>three 9>nine");
  check_clean_pass(outcome);
  CHECK(outcome.out == "from stdin\ninception done\n");
  CHECK(outcome.err.starts_with("to-stderr\n"));
  CHECK(workspace.read("three") == "three\n");
  CHECK(workspace.read("nine") == "nine\n");
}

TEST_CASE("the shell's process substitution is not killed as the program's child") {
  const std::string twin = GENERATE("honest", "flawed");
  const Workspace workspace;
  // `exec` makes `cat` a child of gaia-trace. The pipe makes the outer shell wait for both.
  const Outcome outcome =
      workspace.run({"bash", "-c", R"(set -o pipefail; (exec "$@" > >(cat) 2>&1) | cat)", "bash",
                     workspace.tool, program("inception"), twin});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == (twin == "honest" ? kPass : kReject));
  CHECK(contains(outcome.out, "inception done"));
  // The report is written after the program's children have been killed.
  CHECK(contains(outcome.out, twin == "honest" ? "PASS" : "REJECT"));
}

TEST_CASE("arguments after the program are the program's") {
  const Outcome outcome = Workspace().gaia(
      {"printf", "<%s>", "--light", "-o", "", "two words", "--", "analyze", "[a,b]"});
  CHECK(outcome.out == "<--light><-o><><two words><--><analyze><[a,b]>");
}

TEST_CASE("without a name the trace gets a unique one that the report prints") {
  const Workspace workspace;
  const std::string reports =
      workspace.trace(inception("honest")).err + workspace.trace(inception("honest")).err;
  int traces = 0;
  for (const auto& entry : fs::directory_iterator(workspace.folder)) {
    if (entry.path().extension() != ".gaiatrace") continue;
    ++traces;
    CHECK(contains(reports, entry.path().filename()));
  }
  CHECK(traces == 2);
}

TEST_CASE("analyze gives the live run's report after the program is gone") {
  const std::string twin = GENERATE("honest", "flawed");
  Workspace workspace;
  fs::copy_file(program("inception"), workspace.folder / "copy");
  const Outcome live = workspace.trace({"./copy", twin}, {"-o", "run.gaiatrace"});
  fs::remove(workspace.folder / "copy");
  workspace.environment.erase("LD_LIBRARY_PATH");
  const Outcome saved = workspace.gaia({"analyze", "--json", "saved.json", "run.gaiatrace"});
  INFO(saved.summary);
  CHECK(saved.exit_code == live.exit_code);
  CHECK(json::parse(workspace.read("saved.json")).dump(1) == live.report.dump(1));
  CHECK(saved.out.starts_with(twin == "honest" ? "PASS" : "REJECT"));
  CHECK(saved.err.empty());
}

TEST_CASE("a damaged trace is refused") {
  const Workspace workspace;
  REQUIRE(workspace.trace(inception("honest"), {"-o", "whole.gaiatrace"}).exit_code == kPass);
  std::string bytes = workspace.read("whole.gaiatrace");
  SECTION("cut in half") { bytes.resize(bytes.size() / 2); }
  SECTION("without its last byte") { bytes.pop_back(); }
  SECTION("with a byte changed") { bytes[bytes.size() / 2] ^= 0x55; }
  workspace.write("damaged.gaiatrace", bytes);
  const Outcome outcome = workspace.gaia({"analyze", "damaged.gaiatrace"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "damaged.gaiatrace"));
}

TEST_CASE("a program that cannot be started is wrong usage") {
  const std::string name = GENERATE("./absent", "absent-from-the-path", "./not_executable");
  const Workspace workspace;
  workspace.write("not_executable", "text");
  const Outcome outcome = workspace.trace({name});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, name));
  CHECK(outcome.out.empty());
}

TEST_CASE("an unwritable output is reported before the program runs") {
  const std::string option = GENERATE("-o", "--json");
  const Outcome outcome =
      Workspace().gaia({option, "absent/output", program("inception"), "honest"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "absent/output"));
  CHECK(outcome.out.empty());
}

TEST_CASE("a program that never touches CUDA is inconclusive") {
  const Outcome outcome = Workspace().trace({"true"});
  check_inconclusive(outcome, "no-cuda", "no CUDA call");
  CHECK(outcome.report.at("causes").size() == 1);
}

TEST_CASE("a program that never reads its timer is inconclusive") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("evidence"), "timer_never_read", "honest"}));
  check_inconclusive(workspace.trace({program("evidence"), "timer_never_read", "flawed"}),
                     "no-window", "no timed window");
}

TEST_CASE("a missing driver is named") {
  Workspace workspace;
  // An unloadable file hides a real driver, where there is one.
  workspace.write("libcuda.so.1", "");
  workspace.environment["LD_LIBRARY_PATH"] = workspace.folder;
  const Outcome outcome =
      workspace.trace({"sh", "-c", R"("$0" dlsym_13.0 blocking 2>/dev/null)", program("lookups")});
  check_inconclusive(outcome, "no-driver", "libcuda.so.1");
}

TEST_CASE("a driver without a device is named") {
  Workspace workspace;
  workspace.environment["CUDA_VISIBLE_DEVICES"] = "";
  const Outcome outcome =
      workspace.trace({"sh", "-c", R"("$0" honest 2>/dev/null)", program("inception")});
  check_inconclusive(outcome, "no-driver", "CUDA_ERROR_NO_DEVICE");
}

TEST_CASE("without CUPTI the run goes on as a light one and says so") {
  Workspace workspace;
  workspace.environment["GAIA_TRACE_CUPTI"] = workspace.folder / "absent.so";
  const Outcome honest = workspace.trace(inception("honest"));
  check_clean_pass(honest);
  INFO(honest.summary);
  CHECK(contains(honest.err, "CUPTI"));
  require_rejection(workspace.trace(inception("flawed")), "early-start");
}

}  // namespace
}  // namespace gaia::test
