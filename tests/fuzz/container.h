// Between a trace file and the uncompressed records in it.
#pragma once

#include <string>
#include <string_view>

namespace gaia::fuzz {

std::string file_of(std::string_view records);
std::string records_of(std::string_view file);

}  // namespace gaia::fuzz
