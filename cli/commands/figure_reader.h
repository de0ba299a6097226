// Finds the numbers in a program's output that may be times, without being told where to look.
#pragma once

#include <vector>

#include "analysis/model/model.h"
#include "cli/record/printed_text.h"

namespace gaia::cli {

// Of a long output, the first and the last figures of each column.
std::vector<trace::Figure> read_figures(const PrintedText& printed);

// Those that fit a timer: all that a trace keeps of the output. For Recording::record.
std::vector<trace::Figure> figures_to_keep(const analysis::Process& process,
                                           const analysis::Symbols& symbols,
                                           const PrintedText& printed);

}  // namespace gaia::cli
