// SARIF 2.1.0, for a service that shows findings on the lines of a pull request.
#pragma once

#include <span>

#include "cli/render/ci/checkout.h"
#include "cli/render/ci/labelled_report.h"

namespace gaia::cli {

// One run, however many reports. What several of them find on one line is one result.
std::string render_sarif(std::span<const LabelledReport> reports, const Checkout& checkout);

}  // namespace gaia::cli
