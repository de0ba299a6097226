// gaia-trace itself is killed: nothing runs on, and `analyze` reads what it left.
#include <csignal>

#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/job.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

// What a killed run leaves goes away with the test's own folder.
struct Scene : Workspace {
  fs::path temporary = use_temporary_folder("the logs");

  void kill_when_ready(const Command& command, bool whole_group = false) const {
    Job job(*this, command);
    job.await_ready();
    whole_group ? job.signal_group(SIGKILL) : job.signal(SIGKILL);
    REQUIRE(job.finish().exit_code == 128 + SIGKILL);
  }

  void check_remains(const std::string& trace, const std::string& twin) const {
    const Outcome outcome = analyze(trace);
    if (twin == "honest") {
      check_inconclusive(outcome, "unfinished", "finished");
      CHECK(contains(outcome.report.at("causes").dump(), temporary));
    } else {
      CHECK(contains(require_rejection(outcome, "early-start").at("stack").dump(), "gpu.h"));
    }
    CHECK(count_windows(outcome) == 3);
  }
};

TEST_CASE("a killed gaia-trace leaves no process, and a run that analyze judges") {
  const std::string twin = GENERATE("honest", "flawed");
  const bool whole_group = GENERATE(false, true);
  const Scene scene;
  scene.kill_when_ready(tool_on(scene, ending("ignore_with_daemon", twin)), whole_group);
  scene.check_remains(kTraceName, twin);
  scene.check_remains(fs::directory_iterator(scene.temporary)->path(), twin);
}

TEST_CASE("without -o a killed run is found in the working folder") {
  const Scene scene;
  scene.kill_when_ready(joined({{scene.tool}, ending("wait", "flawed")}));
  std::vector<fs::path> traces;
  for (const fs::path& file : fs::directory_iterator(scene.folder)) {
    if (file.extension() == ".gaiatrace") traces.push_back(file);
  }
  REQUIRE(traces.size() == 1);
  scene.check_remains(traces.front(), "flawed");
}

TEST_CASE("an earlier pass under the same names does not outlive a killed run") {
  const Scene scene;
  const Command page{"--html", "page.html"};
  check_clean_pass(scene.report_of(tool_on(scene, ending("return"), page)));
  scene.kill_when_ready(tool_on(scene, ending("wait"), page));
  CHECK(scene.read("report.json").empty());
  CHECK(scene.read("page.html").empty());
  scene.check_remains(kTraceName, "honest");

  fs::remove_all(scene.temporary);
  const Outcome gone = scene.analyze(kTraceName);
  INFO(gone.summary);
  CHECK(gone.exit_code == kUsage);
  CHECK(contains(gone.err, "no run is left in " + scene.temporary.string()));
}

TEST_CASE("a killed run keeps its options") {
  const Scene scene;
  const Command script{"sh", "-c", R"("$0" sync_event honest; echo >&9; exec sleep 1000)",
                       program("host_waits")};
  scene.kill_when_ready(tool_on(scene, script));
  CHECK(scene.analyze(kTraceName).exit_code == kInconclusive);
  scene.kill_when_ready(tool_on(scene, script, {"--strict"}));
  CHECK(scene.analyze(kTraceName).exit_code == kReject);
}

TEST_CASE("a kill while the trace is packed or saved leaves a run that analyze judges") {
  const std::string twin = GENERATE("honest", "flawed");
  const std::string files = GENERATE("*/spool", "*/run.gaiatrace");
  Scene scene;
  scene.inject_disk_fault(
      {{"FILES", files}, {"BEYOND", "1000"}, {"SIGNAL", std::to_string(SIGKILL)}});
  REQUIRE(scene.run(tool_on(scene, ending("return", twin))).exit_code == 128 + SIGKILL);
  scene.check_remains(kTraceName, twin);
}

TEST_CASE("a run that still goes on does not pass") {
  const Scene scene;
  Job job(scene, tool_on(scene, ending("wait")));
  job.await_ready();
  scene.check_remains(kTraceName, "honest");
  job.signal(SIGTERM);
  CHECK(job.finish().exit_code == kInconclusive);
}

// It hangs in the run that has this number.
Command hang_in_run(int run, const std::string& scenario, const std::string& twin) {
  return {"sh",
          "-c",
          R"("$0" "$1" "$2"; [ $(wc -c <runs) != $3 ] || { echo >&9; exec setsid sleep 1000; })",
          program("outputs"),
          scenario,
          twin,
          std::to_string(run)};
}

TEST_CASE("a killed verify never passes") {
  const int run = GENERATE(1, 3, 5);
  const Scene scene;
  scene.kill_when_ready(tool_on(scene, hang_in_run(run, "atomics", "honest"), {"verify"}));
  check_inconclusive(scene.analyze(kTraceName), "unfinished", "finished");
}

TEST_CASE("what a killed verify had proved in its later runs still rejects") {
  const Scene scene;
  scene.kill_when_ready(
      tool_on(scene, {program("outputs"), "atomics", "flawed"},
              {"verify", "--determinism", "bitwise", "--reference", "echo >&9; exec sleep 1000"}));
  require_rejection(scene.analyze(kTraceName), "nondeterministic");
}

TEST_CASE("a killed gate leaves no process and no earlier result") {
  const Scene scene;
  check_clean_pass(scene.report_of(tool_on(scene, ending("return"))));
  for (const char* const name : {"reference.py", "candidate.py"}) scene.write(name, "");
  scene.write("server", "#!/bin/sh\nsetsid sleep 1000 &\necho >&9\nwait\n");
  fs::permissions(scene.folder / "server", fs::perms::owner_all);
  scene.kill_when_ready(
      tool_on(scene, {"reference.py", "candidate.py"}, {"gate", "--python", "./server"}));
  CHECK(scene.read("report.json").empty());
  const Outcome outcome = scene.analyze(kTraceName);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "has not finished"));
}

TEST_CASE("a program whose parent is killed ends with all its processes, and does not pass") {
  const Workspace workspace;
  const Command script{"sh", "-c", R"("$@"; setsid sleep 1000 & kill -KILL $PPID; wait)", "sh"};
  check_inconclusive(
      Job(workspace, tool_on(workspace, joined({script, ending("return")}))).finish(),
      "program-failed", "SIGKILL");
}

}  // namespace
}  // namespace gaia::test
