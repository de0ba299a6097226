// `--sol-results`: a line for each workload of a definition, in SOL-ExecBench's own format.
#pragma once

#include <string>

#include "cli/os/descriptor.h"
#include "cli/render/json.h"

namespace gaia::cli {

class SolResults {
 public:
  // Without a path nothing is written. Throws Failure where the file holds anything but such lines.
  explicit SolResults(const std::string& path);

  // `rows` are the workloads of the harness's result, from which the report was made.
  void add(const Json& rows, const analysis::Report& report) const;

 private:
  Descriptor file_;
};

}  // namespace gaia::cli
