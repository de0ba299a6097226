#include "analysis/verdict/kernel_origins.h"

#include <array>
#include <map>

namespace gaia::analysis {

void describe_origins(BenchmarkSummary& summary, const Process& process, const Symbols& symbols) {
  constexpr std::array kNames{kOwnOrigin, "pytorch", "vendor"};
  // A kernel in a graph is known by the call that was captured.
  std::map<trace::TextId, trace::StackId> launched_from;
  for (const Op& op : process.ops) {
    if (!op.in_graph) launched_from.try_emplace(process.tasks[op.task].kernel, op.origin.stack);
  }
  for (const Capture& capture : process.captures) {
    for (const auto& [origin, task] : capture.work)
      launched_from.try_emplace(process.tasks[task].kernel, origin.stack);
  }
  std::map<std::string, KernelOrigin> origins;
  for (const auto& [kernel, stack] : launched_from) {
    origins[demangle(symbols.text(kernel))] = CodeRoles(symbols).kernel_origin(stack);
  }

  const auto time_of = [](const KernelSummary& kernel) {
    return kernel.device_us.value_or(0) * static_cast<double>(kernel.launches);
  };
  double total_us = 0;
  for (const KernelSummary& kernel : summary.kernels) total_us += time_of(kernel);
  for (KernelSummary& kernel : summary.kernels) {
    // One that was never launched or captured was put in a graph by hand.
    kernel.origin = kNames.at(static_cast<std::size_t>(origins[kernel.name]));
    if (kernel.device_us && total_us > 0) kernel.share = time_of(kernel) / total_us;
  }
}

}  // namespace gaia::analysis
