// The line that a finding points at, as its file had it when the run was recorded. The trace keeps
// just those lines, so judging a saved one reads no file.
#pragma once

#include <filesystem>
#include <vector>

#include "analysis/model/model.h"
#include "analysis/report/report.h"

namespace gaia::cli {

// Leaves out a file that has changed since the run began, or since its binary was built.
std::vector<trace::Attachment> read_source_lines(const analysis::Report& report,
                                                 std::filesystem::file_time_type run_began);

// From the first run's attachments.
void quote_source_lines(analysis::Report& report, const analysis::Run& run);

}  // namespace gaia::cli
