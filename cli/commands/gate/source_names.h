// The names by which a Python or CUDA text may refer to other files.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace gaia::cli {

// Paths, of which most will not exist. `stem` is that of the text's own file.
std::set<std::string> names_in(std::string_view text, const std::string& stem);

// By its ending: what a compiler or the loader reads.
bool is_native_code(std::string_view name);

}  // namespace gaia::cli
