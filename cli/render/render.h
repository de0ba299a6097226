#pragma once

#include <string>

#include "analysis/report/report.h"
#include "cli/os/terminal.h"

namespace gaia::cli {

std::string render_text(const analysis::Report& report, const Painter& paint);
std::string render_json(const analysis::Report& report);

// What was set aside, and under --verbose why each window was or was not formed.
std::string render_remarks(const analysis::Report& report, const Painter& paint);
// Names in one line what that leaves out. Empty where it is nothing.
std::string folded_remarks_text(const analysis::Report& report);

// The parts of the text that only `verify`, `gate` and `compare` have.
std::string render_headline(const analysis::Report& report, const Painter& paint);
std::string render_gates(const analysis::Report& report, const Painter& paint);
std::string render_comparison(const analysis::Comparison& comparison, const Painter& paint);
std::string render_repeats(const analysis::Report& report);

}  // namespace gaia::cli
