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
               Command{"env", "--ignore-signal=HUP,CHLD,PIPE,XFSZ", "--block-signal=USR1,TERM"});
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

TEST_CASE("a program that closes all descriptors is still recorded, and its files are its own") {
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

TEST_CASE("an output that would overwrite the program is refused") {
  const Workspace workspace;
  fs::copy_file(program("endings"), workspace.folder / "bench");
  const Outcome outcome = workspace.gaia({GENERATE("-o", "--json", "--html"), "bench", "./bench"});
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "would overwrite"));
  CHECK(fs::file_size(workspace.folder / "bench") == fs::file_size(program("endings")));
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
