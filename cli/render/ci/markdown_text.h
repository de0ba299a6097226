// Text from a trace, as GitHub's Markdown that shows it and does nothing else.
//
// A backslash does not stop a mention, an emoji or a bare address from becoming a link. Only a code
// span does, so whatever is more than a plain word goes into one. None of these may begin a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gaia::cli::markdown {

// A name or a path. Empty for no text.
std::string code(std::string_view text);
// A sentence, which may hold names.
std::string prose(std::string_view text);
// The same, where a pair of backticks marks code.
std::string advice(std::string_view text);

// Whole lines. The cells are Markdown already.
std::string table_head(const std::vector<std::string>& names);
std::string table_row(const std::vector<std::string>& cells);
// A compiler's output or a traceback: its last lines, as a block.
std::string quoted_output(const std::string& output);

}  // namespace gaia::cli::markdown
