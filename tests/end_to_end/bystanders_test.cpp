// What tracing leaves alone: the program's surroundings, its other children, and other runs.
#include <deque>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/job.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("the program starts with the very signals that gaia-trace was given") {
  const Command setting =
      GENERATE(Command{"env"},
               Command{"env", "--ignore-signal=HUP,CHLD,PIPE,XFSZ", "--block-signal=USR1,TERM"},
               Command{program("bystander")});
  const Workspace workspace;
  const Command show{"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"};
  const Outcome bare = Job(workspace, joined({setting, show})).finish();
  REQUIRE(contains(bare.out, "SigIgn"));
  const Outcome traced = Job(workspace, joined({setting, tool_on(workspace, show)})).finish();
  CHECK(traced.out == bare.out);
  check_inconclusive(traced, "no-cuda", "no CUDA call");
}

TEST_CASE("a standard stream that is closed stays closed") {
  const Workspace workspace;
  const Command script{"sh", "-c", R"([ ! -e /proc/$$/fd/0 ] && [ ! -e /proc/$$/fd/1 ] && "$@")",
                       "sh"};
  check_clean_pass(workspace.trace(joined({script, ending("return")}), {}, "<&- >&-"));
}

TEST_CASE("a program that closes all descriptors is still recorded, and its files are its own",
          "[unsanitized]") {
  const Workspace workspace;
  check_clean_pass(workspace.report_of(tool_on(workspace, ending("closed_descriptors"))));
  CHECK(count_launches(workspace) == kBenchmarkLaunches + kManyLaunches);
  CHECK(fs::file_size(workspace.folder / "own") == 0);
}

TEST_CASE("shells and compilers work as ever, and leave no log") {
  const Workspace workspace;
  workspace.write("main.cpp", "int main() { try { throw 7; } catch (int code) { return code; } }");
  workspace.write("script", R"(
    "$1" main.cpp -o built && ./built; echo "built: $?"
    sleep 1000 & kill $!; wait $! 2>/dev/null; echo "killed: $?"
    yes | head -n 1; ./absent 2>/dev/null; echo "absent: $?"
    bash -c 'exec -a name env true'; echo "exec: $?")");
  const Command command{"sh", "script", GAIA_COMPILER};
  const Outcome bare = workspace.run(command);
  REQUIRE(contains(bare.out, "built: 7"));
  const Outcome traced = workspace.trace(command);
  CHECK(traced.out == bare.out);
  check_inconclusive(traced, "no-cuda", "no CUDA call");
  CHECK(traced.report.at("provenance").at("processes").get<int>() == 0);
}

// Each runs its benchmark, and ends only once all the others have run theirs.
void run_together(const Workspace& workspace, int runs, const Command& options) {
  REQUIRE(workspace.run({"mkfifo", "go"}).exit_code == 0);
  std::deque<Job> jobs;
  for (int run = 0; run < runs; ++run) {
    jobs.emplace_back(workspace,
                      joined({{workspace.tool},
                              options,
                              {"sh", "-c", R"("$@"; exec 8<>go; echo >&9; read -r line <&8)", "sh"},
                              ending("return", run % 2 == 0 ? "honest" : "flawed")}));
  }
  for (const Job& job : jobs) job.await_ready();
  workspace.write("go", std::string(static_cast<std::size_t>(runs), '\n'));
  for (int run = 0; run < runs; ++run)
    CHECK(jobs[run].finish().exit_code == (run % 2 == 0 ? kPass : kReject));
}

TEST_CASE("many runs at once in one folder each get their own verdict and trace") {
  constexpr int kRuns = 12;
  Workspace workspace;
  const fs::path temporary = workspace.use_temporary_folder();
  run_together(workspace, kRuns, {});
  std::multiset<int> verdicts;
  for (const fs::path& file : fs::directory_iterator(workspace.folder)) {
    if (file.extension() == ".gaiatrace") verdicts.insert(workspace.analyze(file).exit_code);
  }
  CHECK(verdicts.count(kPass) == kRuns / 2);
  CHECK(verdicts.count(kReject) == kRuns / 2);
  CHECK(fs::is_empty(temporary));
}

TEST_CASE("runs at once under one name leave one whole trace") {
  const Workspace workspace;
  run_together(workspace, 6, {"-o", kTraceName});
  CHECK(count_launches(workspace) == kAllLaunches);
}

TEST_CASE("logs are private whatever the umask") {
  Workspace workspace;
  const fs::path temporary = workspace.use_temporary_folder();
  Job job(workspace, joined({{"sh", "-c", R"(umask 0; exec "$@")", "sh"},
                             tool_on(workspace, ending("wait"))}));
  job.await_ready();
  const auto is_private = [](const fs::path& path) {
    return (fs::status(path).permissions() & ~fs::perms::owner_all) == fs::perms::none;
  };
  CHECK(is_private(fs::directory_iterator(temporary)->path()));
  int logs = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(temporary)) {
    if (path.parent_path().filename() != "logs") continue;
    ++logs;
    CHECK(is_private(path));
  }
  CHECK(logs == 1);
}

TEST_CASE("a signal handler's clock reads allocate nothing, and are no timer's") {
  const Outcome outcome = Workspace().trace({program("hazards"), "clock_in_handler", "honest"});
  check_clean_pass(outcome);
  check_only_benchmark(outcome, "event");
}

TEST_CASE("an exit from a signal handler allocates nothing, and says what it lacks") {
  const Outcome outcome = Workspace().trace(
      {"sh", "-c", R"("$@" | cat)", "sh", program("hazards"), "exit_in_handler", "honest"});
  check_clean_pass(outcome);
  CHECK(contains(outcome.err, "CUPTI"));
}

TEST_CASE("a thread may be cancelled, or have the smallest stack") {
  check_twins({program("hazards"), GENERATE("cancelled_thread", "small_stacks")}, "early-start");
}

TEST_CASE("a thread may be cancelled in verify's later runs") {
  const Outcome outcome = Workspace().verify({program("hazards"), "cancelled_thread", "honest"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kPass);
}

#ifdef GAIA_VALGRIND
TEST_CASE("Valgrind finds nothing in the shim", "[unsanitized]") {
  check_clean_pass(Workspace().trace({GAIA_VALGRIND, "--quiet", "--error-exitcode=9",
                                      program("hazards"), "unwritten_parameter", "honest"}));
}
#endif

Command with_library(const std::string& name, const std::string& binding,
                     const std::string& twin = "honest") {
  return {
      program("lookups"), "dlsym_13.0", "blocking", program("lib" + name + ".so"), binding, twin};
}

TEST_CASE("a library keeps its variables that are named like driver functions") {
  const std::string binding = GENERATE("local", "global", "deep");
  check_clean_pass(Workspace().trace(with_library("driver_variables", binding)));
}

TEST_CASE("such a library may be there from the start") {
  check_clean_pass(
      Workspace().trace(joined({{"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$4" exec "$@")", "sh"},
                                with_library("driver_variables", "local")})));
}

TEST_CASE("a library that is opened with RTLD_DEEPBIND is traced") {
  const std::string binding = GENERATE("deep", "deep_lazy");
  const Outcome honest = Workspace().trace(with_library("plugin", binding));
  check_clean_pass(honest);
  check_all_kernels_matched(honest, 6);
  require_rejection(Workspace().trace(with_library("plugin", binding, "flawed"), {"--light"}),
                    "unsynced-clock");
}

TEST_CASE("a Python that cannot be read gives no pass, and no finding on its clocks") {
  const Outcome outcome = Workspace().trace(with_library("future_python", "global"));
  check_inconclusive(outcome, "unknown-python", "3.99.0");
  CHECK(outcome.report.at("findings").empty());
  CHECK(count_windows(outcome) == 3);
}

TEST_CASE("a child that leaves the GPU alone outlives the run, and can still print") {
  const Workspace workspace;
  // The child goes on only once gaia-trace has ended. `--claim` makes its stdout a pipe.
  const Outcome outcome = workspace.report_of(joined(
      {{"sh", "-c", R"(mkfifo go; exec 8<>go; { "$@"; echo >&8; } | cat)", "sh"},
       tool_on(workspace,
               {"sh", "-c", R"(env -u LD_PRELOAD sh -c 'read -r go <&8; echo uploaded' & "$@")",
                "sh", program("harnesses"), "printed_figures", "honest"},
               {"--claim", R"(time: (\S+) (ms))"})}));
  check_clean_pass(outcome);
  CHECK(outcome.out.ends_with("uploaded\n"));
  CHECK(contains(outcome.report.at("notes").dump(), "left running"));
}

TEST_CASE("a file that is no program leaves no trace behind") {
  const Workspace workspace;
  workspace.write("text", "no program");
  fs::permissions(workspace.folder / "text", fs::perms::owner_all);
  const Outcome outcome = workspace.run(tool_on(workspace, {"./text"}));
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "cannot run ./text: Exec format error"));
  CHECK_FALSE(fs::exists(workspace.folder / kTraceName));
}

}  // namespace
}  // namespace gaia::test
