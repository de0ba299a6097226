// The rows of shim/record/hook_table.inc, with what each handler takes its arguments to be.
#pragma once

#include <string>
#include <vector>

namespace gaia::test {

struct Row {
  std::string symbol;
  std::string name;
  int since = 0;
  bool per_thread = false;
  bool modelled = true;
  std::vector<std::string> handles;  // by position: CUstream, CUevent, CUgraphExec, or empty
};

std::vector<Row> driver_rows();
std::vector<Row> cupti_rows();

}  // namespace gaia::test
