#include "tests/entry_points/audit.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "shim/record/entry_point_names.h"
#include "shim/record/hook_table.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"

namespace gaia::test {
namespace {

using Lines = std::vector<std::string>;

// The build's, unless the variable names others.
Folders includes() {
  Folders folders;
  const char* const chosen = std::getenv("GAIA_AUDIT_INCLUDES");
  std::istringstream list(chosen != nullptr ? chosen : GAIA_CUDA_INCLUDES);
  for (std::string folder; std::getline(list, folder, ':');) folders.emplace_back(folder);
  return folders;
}

std::string list_in(const std::string& file) {
  return read_file(source_root() / "tests/entry_points" / file);
}

void check_none(const Lines& problems) {
  CAPTURE(problems);
  CHECK(problems.empty());
}

struct Driver {
  Api api = read_driver_api(includes());
  std::vector<Row> rows = driver_rows();
  std::string list = list_in("inert_driver_calls.txt");

  [[nodiscard]] Lines problems() const { return audit(api, rows, list); }
  auto row(const std::string& symbol) { return std::ranges::find(rows, symbol, &Row::symbol); }

  void declare(const std::string& typedefs) {
    for (const Abi& abi : parse_typedefs(typedefs)) {
      if (std::ranges::count(api.abis, abi.symbol, &Abi::symbol) == 0) api.abis.push_back(abi);
    }
  }
};

TEST_CASE("every driver entry point is modelled or makes a run inconclusive or is inert",
          "[headers]") {
  check_none(Driver().problems());
}

TEST_CASE("every CUPTI call takes CUPTI over or leaves the tool's use of it alone", "[headers]") {
  check_none(audit(read_cupti_api(includes()), cupti_rows(), list_in("inert_cupti_calls.txt")));
}

TEST_CASE("no function that submits or orders work has a name that only asks") {
  std::set<std::string> asking;
  for (const Row& row : driver_rows()) {
    if (shim::only_asks(row.name)) asking.insert(row.name);
  }
  CHECK(asking == std::set<std::string>{"cuGetProcAddress"});
  CHECK_FALSE(shim::only_asks("cuGetterLaunch"));
}

TEST_CASE("the audit fails for each kind of gap") {
  // What older headers lack now counts as stale, and is no part of the gap.
  static const Driver complete = [] {
    Driver newest;
    newest.api.version = shim::kNewestKnownVersion;
    return newest;
  }();
  static const Lines lacking = complete.problems();
  Driver driver = complete;
  Lines expected;
  SECTION("a missing row") {
    const std::string symbol = GENERATE("cuLaunchKernel_ptsz", "cuMemcpyDtoH", "cuCtxCreate_v3",
                                        "cuGLMapBufferObjectAsync_v2");
    driver.rows.erase(driver.row(symbol));
    expected = {symbol + " is neither hooked nor listed"};
  }
  SECTION("a new function") {
    driver.declare("typedef CUresult (CUDAAPI *PFN_cuTeleport_v99000)(int /* ; */ where);");
    expected = {"cuTeleport is neither hooked nor listed"};
  }
  SECTION("a function without a typedef") {
    driver.api.symbols.insert("cuLaunchKernel_v9");
    expected = {"cuLaunchKernel_v9 is neither hooked nor listed"};
  }
  SECTION("a new ABI of a listed function") {
    driver.declare(
        "typedef CUresult (CUDAAPI *PFN_cuFuncLoad_v12040)(CUfunction function);"
        "typedef CUresult (CUDAAPI *PFN_cuFuncLoad_v99000)(CUfunction function, int flags);");
    expected = {"cuFuncLoad_v2 is newer than the list"};
  }
  SECTION("work that is listed under a group's reason") {
    const std::string name = GENERATE("cuMemsetD8", "cuLaunch", "cuCtxSynchronize", "cuGraphUpload",
                                      "cuCtxWaitEvent", "cuGraphExecDestroy");
    std::erase_if(driver.rows, [&](const Row& row) { return row.name == name; });
    driver.list += "\n# Harmless.\n" + name + GENERATE(as<std::string>(), "\n", ": \n");
    expected = {name + " needs a reason of its own"};
  }
  SECTION("a list that has gone stale") {
    driver.list += "\n# Harmless.\ncuFuncLoad cuInit cuTeleport\n";
    expected = {"cuFuncLoad is listed twice", "cuInit is both listed and hooked",
                "cuTeleport is listed, but not in the headers"};
  }
  SECTION("a group without a reason") {
    driver.declare("typedef CUresult (CUDAAPI *PFN_cuTeleport_v2000)(void);");
    driver.list += "\ncuTeleport\n";
    expected = {"cuTeleport is in a group without a reason"};
  }
  SECTION("a row that disagrees with the typedefs") {
    driver.row("cuEventElapsedTime_v2")->since = 12090;
    driver.row("cuGraphLaunch_ptsz")->per_thread = false;
    driver.row("cuInit")->name = "cuBegin";
    driver.rows.push_back({"cuMemFree_v2_ptsz", "cuMemFree", 3020, true});
    expected = {"cuEventElapsedTime_v2 came with 12080",
                "cuGraphLaunch_ptsz has the wrong default stream", "cuInit is fetched as cuInit",
                "cuMemFree_v2_ptsz has a row, but the headers have no such ABI"};
  }
  SECTION("a handler that disagrees with the typedefs") {
    driver.row("cuGraphUpload")->handles.at(1).clear();
    driver.row("cuLaunchKernel")->handles.pop_back();
    expected = {"cuGraphUpload has a handler that mistakes argument 1",
                "cuLaunchKernel has a handler that drops arguments"};
  }
  Lines found;
  std::ranges::set_difference(driver.problems(), lacking, std::back_inserter(found));
  CHECK(found == expected);
}

}  // namespace
}  // namespace gaia::test
