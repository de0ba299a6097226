// The page's files, which the build embeds.
#pragma once

#include <string_view>

namespace gaia::cli {

extern const std::string_view kPageMarkup;
extern const std::string_view kPageStyle;
extern const std::string_view kPageScript;

}  // namespace gaia::cli
