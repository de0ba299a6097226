// A summary in GitHub's Markdown, for a job's page or a comment.
#pragma once

#include <span>

#include "cli/render/ci/checkout.h"
#include "cli/render/ci/labelled_report.h"

namespace gaia::cli {

// One report without a label is shown in full. Others get a table, and then their findings and
// causes. It stays well under the megabyte that GitHub shows.
std::string render_markdown(std::span<const LabelledReport> reports, const Checkout& checkout);

}  // namespace gaia::cli
