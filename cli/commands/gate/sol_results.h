// `--sol-results`: a line for each workload of a definition, in SOL-ExecBench's own format.
#pragma once

#include <string>

#include "cli/os/descriptor.h"
#include "cli/render/json.h"

namespace gaia::cli {

// `rows` are the workloads of the harness's result, from which the report was made.
Json sol_lines(const Json& rows, const analysis::Report& report);

class SolResults {
 public:
  // Without a path nothing is written. Throws Failure where the file holds anything but such lines.
  explicit SolResults(const std::string& path);

  void add(const Json& lines) const;

 private:
  Descriptor file_;
};

}  // namespace gaia::cli
