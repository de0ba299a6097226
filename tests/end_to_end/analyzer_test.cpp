// The commands that need neither the shim nor a driver.
#include <algorithm>

#include "tests/support/catch.h"
#include "tests/support/workspace.h"

namespace gaia::test {
namespace {

void check_refusal(const Outcome& outcome, const std::string& words) {
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, words));
}

TEST_CASE("explain lists the rules and the causes, and describes each") {
  const std::string rule = GENERATE("early-start", "late-finish", "no-window", "gpu-unavailable");
  const Workspace workspace;
  const Outcome list = workspace.gaia({"explain"});
  CHECK(list.exit_code == 0);
  CHECK(contains(list.out, rule));
  const Outcome description = workspace.gaia({"explain", rule});
  CHECK(description.exit_code == 0);
  CHECK(contains(description.out, rule));
  CHECK(description.out != list.out);
}

TEST_CASE("explain refuses an unknown rule") {
  check_refusal(Workspace().gaia({"explain", "no-such-rule"}), "no-such-rule");
}

TEST_CASE("help names the commands") {
  const Outcome outcome = Workspace().gaia({"--help"});
  CHECK(outcome.exit_code == 0);
  CHECK(contains(outcome.out, "analyze"));
  CHECK(contains(outcome.out, "explain"));
}

TEST_CASE("wrong usage is refused with a message") {
  const Workspace workspace;
  check_refusal(workspace.gaia({}), "program");
  check_refusal(workspace.gaia({"analyze"}), "TRACE");
  check_refusal(workspace.gaia({"--no-such-option", "true"}), "--no-such-option");
  check_refusal(workspace.gaia({"--timeout", "soon", "true"}), "--timeout");
  check_refusal(workspace.gaia({"--timeout=-1", "true"}), "--timeout");
}

TEST_CASE("a file that is no trace gets one line that names it") {
  const Workspace workspace;
  workspace.write("empty", "");
  workspace.write("prose", "This is not a trace, however long it goes on.\n");
  workspace.write("zeros", std::string(4096, '\0'));
  std::filesystem::create_directory(workspace.folder / "folder");
  for (const std::string& name :
       Command{"empty", "prose", "zeros", "folder", "absent", workspace.tool}) {
    const Outcome outcome = workspace.gaia({"analyze", name});
    check_refusal(outcome, name);
    CHECK(std::count(outcome.err.begin(), outcome.err.end(), '\n') == 1);
  }
}

}  // namespace
}  // namespace gaia::test
