// Where the tests find their files.
#pragma once

#include <filesystem>

namespace gaia::test {

std::filesystem::path source_root();
std::filesystem::path build_root();
// This build's, unless GAIA_TRACE_TOOL names another.
std::filesystem::path tool_under_test();

}  // namespace gaia::test
