// What the name of a driver function says about it.
#pragma once

#include <cstddef>
#include <string_view>

namespace gaia::shim {

// As opposed to a function of CUPTI, cuBLAS or anything else.
constexpr bool has_driver_prefix(const char* symbol) {
  return symbol[0] == 'c' && symbol[1] == 'u' && symbol[2] >= 'A' && symbol[2] <= 'Z';
}

// The name that cuGetProcAddress knows an exported symbol by: cuMemcpy2D for cuMemcpy2D_v2_ptds.
constexpr std::string_view name_of_symbol(std::string_view symbol) {
  return symbol.substr(0, symbol.find('_'));
}

// No function with the word Get in its name submits or orders work.
constexpr bool only_asks(std::string_view name) {
  const std::size_t word = name.find("Get");
  if (word == std::string_view::npos) return false;
  const std::string_view rest = name.substr(word + 3);
  return rest.empty() || rest.front() < 'a' || rest.front() > 'z';
}

}  // namespace gaia::shim
