#include "tests/entry_points/hook_rows.h"

#include <string_view>
#include <type_traits>

#include "shim/hooks/handlers.h"

namespace gaia::test {
namespace {

template <class T>
const char* handle_name() {
  if (std::is_same_v<T, CUstream>) return "CUstream";
  if (std::is_same_v<T, CUevent>) return "CUevent";
  return std::is_same_v<T, CUgraphExec> ? "CUgraphExec" : "";
}

// Only a handler's type is used, so none of the shim is linked.
template <class Result, class First, class... Args>
std::vector<std::string> handles_of(Result (* /*handler*/)(First, Args...)) {
  return {handle_name<Args>()...};
}

std::vector<Row> rows(bool of_cupti) {
  using namespace shim;
  std::vector<Row> all;
  const auto add = [&](const char* symbol, const char* name, int since, bool per_thread,
                       std::string_view handler, auto* type) {
    if ((since == 0) != of_cupti) return;
    all.push_back({symbol, name, since, per_thread, handler != "unmodelled", handles_of(type)});
  };
#define HOOK(symbol, name, since, per_thread, handler) \
  add(#symbol, #name, since, per_thread, #handler, decltype(&(handler)){});
#include "shim/record/hook_table.inc"
  return all;
}

}  // namespace

std::vector<Row> driver_rows() { return rows(false); }
std::vector<Row> cupti_rows() { return rows(true); }

}  // namespace gaia::test
