// The tree that `cmake --install` makes works after it has been moved.
#include <sstream>

#include "tests/support/catch.h"
#include "tests/support/places.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

fs::path install_and_move(Workspace& workspace, const std::string& name) {
  const Outcome install =
      workspace.run({GAIA_CMAKE, "--install", tool_under_test().parent_path().parent_path(),
                     "--prefix", workspace.folder / "first"});
  INFO(install.summary);
  REQUIRE(install.exit_code == 0);
  fs::path tree = workspace.folder / name;
  fs::rename(workspace.folder / "first", tree);
  workspace.tool = tree / "bin/gaia-trace";
  return tree;
}

TEST_CASE("an installed tree brings every library but the C library") {
  Workspace workspace;
  const fs::path tree = install_and_move(workspace, "moved");
  CHECK(workspace.gaia({"explain"}).exit_code == 0);

  const Outcome libraries = workspace.run({"ldd", workspace.tool});
  REQUIRE(contains(libraries.out, "libc.so"));
  std::istringstream lines(libraries.out);
  for (std::string line; std::getline(lines, line);) {
    if (!contains(line, "=>") || contains(line, "libc.so") || contains(line, "libm.so")) continue;
    CAPTURE(line);
    CHECK(contains(line, tree));
  }
}

TEST_CASE("an installed tree is under 30 MB", "[unsanitized]") {
  Workspace workspace;
  std::uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(install_and_move(workspace, "moved"))) {
    if (entry.is_regular_file() && !entry.is_symlink()) bytes += entry.file_size();
  }
  CHECK(bytes < 30'000'000);
}

#ifdef GAIA_HAVE_CUDA
TEST_CASE("a moved tree traces with its own shim", "[unsanitized]") {
  // LD_PRELOAD splits at spaces and colons, and has no way to quote them.
  const std::string name = GENERATE("moved", "with a space");
  Workspace workspace;
  const fs::path tree = install_and_move(workspace, name);
  CHECK(contains(workspace.trace({"cat", "/proc/self/maps"}).out, tree));
  check_clean_pass(workspace.trace({program("inception"), "honest"}));
  const Outcome flawed = workspace.trace({program("inception"), "flawed"});
  check_frame(require_rejection(flawed, "early-start").at("stack").at(0), "convolve",
              "inception.cpp", tagged_line("inception.cpp", "launch"));
}

TEST_CASE("every path may hold a space at once") {
  Workspace workspace;
  install_and_move(workspace, "the prefix");
  const fs::path temporary = workspace.use_temporary_folder("the: temporary folder");
  fs::copy_file(program("outputs"), workspace.folder / "the program");
  const Command command{"./the program", "atomics", "honest"};
  const Command options{"-o", "the trace", "--html", "the page"};
  check_clean_pass(workspace.trace(command, options));
  check_clean_pass(workspace.verify(command, options));
  check_clean_pass(workspace.analyze("the trace"));
  CHECK(contains(workspace.read("the page"), "<html"));
  CHECK(fs::is_empty(temporary));
}
#endif

}  // namespace
}  // namespace gaia::test
