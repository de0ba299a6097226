// A kernel either lists each thread's children or does not, so both ways run over a made-up /proc.
#include "cli/os/process_tree.h"

#include <algorithm>
#include <fstream>

#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;
using Pids = std::vector<pid_t>;

struct FakeProc : Workspace {
  explicit FakeProc(bool lists) : lists_children(lists) {}

  // `thread` is the one that forked it.
  void add(pid_t pid, pid_t parent, pid_t thread = 0) const {
    const std::string id = std::to_string(pid);
    fs::create_directories(folder / id / "task" / id);
    write(fs::path(id) / "stat", id + " (a) S 1 (b) S " + std::to_string(parent) + " 0");
    if (!lists_children) return;
    write(fs::path(id) / "task" / id / "children", "");
    const fs::path task =
        folder / std::to_string(parent) / "task" / std::to_string(thread != 0 ? thread : parent);
    fs::create_directories(task);
    std::ofstream(task / "children", std::ios::app) << pid << ' ';
  }

  bool lists_children;
};

Pids sorted(Pids pids) {
  std::ranges::sort(pids);
  return pids;
}

TEST_CASE("the process tree holds all descendants but the excluded ones") {
  const FakeProc proc(GENERATE(false, true));
  proc.add(1, 0);
  proc.add(50, 1);
  proc.add(51, 1);
  proc.add(60, 50);
  proc.add(7, 60, 61);
  proc.add(70, 50);
  proc.add(71, 70);
  cli::ProcessTree tree(50, {70}, proc.folder);
  CHECK(sorted(tree.descendants()) == Pids{7, 60});
  proc.add(8, 7);
  proc.add(9, 51);
  CHECK(sorted(tree.descendants()) == Pids{7, 8, 60});
}

TEST_CASE("without lists of children each process is read once, and again if its id is reused") {
  const FakeProc proc(false);
  proc.add(1, 0);
  proc.add(50, 1);
  proc.add(60, 50);
  proc.add(70, 1);
  cli::ProcessTree tree(50, {}, proc.folder);
  REQUIRE(tree.descendants() == Pids{60});
  fs::remove(proc.folder / "60/stat");
  CHECK(tree.descendants() == Pids{60});
  for (const char* const id : {"60", "70"})
    fs::rename(proc.folder / id, proc.folder / (std::string("gone-") + id));
  proc.add(70, 50);
  CHECK(tree.descendants() == Pids{70});
}

}  // namespace
}  // namespace gaia::test
