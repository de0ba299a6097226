// A fix is given in the terms of the framework that submitted the work.
#include "analysis/wording/fixes.h"
#include "cli/record/load_trace.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"

namespace gaia::analysis {
namespace {

// These were recorded in an environment with `torch` in its path.
TEST_CASE("all the work of a recorded program is in its own framework's dialect", "[dialect]") {
  const auto [sample, expected] = GENERATE(table<std::string, Dialect>({
      {"frameworks.jax_jit.py", Dialect::jax},
      {"harnesses.jax_timeit.py", Dialect::jax},
      {"frameworks.cupy_arrays.py", Dialect::cupy},
      {"frameworks.triton_kernel.py", Dialect::pytorch},
      {"inception.honest.py", Dialect::pytorch},
  }));
  const Model model =
      cli::load_trace(test::source_root() / "tests/traces" / (sample + ".gaiatrace"));
  std::map<Dialect, std::size_t> launches;
  for (const Process& process : model.runs.front().processes) {
    for (OpId op{}; op < process.ops.next_id(); ++op) {
      if (process.runs_kernel(op)) ++launches[dialect_of(process, model.symbols, op)];
    }
  }
  CAPTURE(sample);
  CHECK(launches[expected] > 0);
  CHECK(launches.size() == 1);
}

}  // namespace
}  // namespace gaia::analysis
