#include "analysis/report/formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "trace/modules.h"

namespace gaia::analysis {

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

std::string duration_text(double microseconds) {
  if (microseconds >= 1e6) return fmt::format("{:.2f} s", microseconds / 1e6);
  if (microseconds >= 1e3) return fmt::format("{:.2f} ms", microseconds / 1e3);
  if (microseconds >= 1) return fmt::format("{:.1f} µs", microseconds);
  return fmt::format("{:.2g} µs", microseconds);
}

std::string figure_text(const trace::Figure& figure) {
  const int exponent = std::clamp(figure.exponent, -30, 30);
  const std::string number =
      fmt::format("{:.{}f}", static_cast<double>(figure.digits) * std::pow(10.0, exponent),
                  std::max(-exponent, 0));
  const std::map<std::uint32_t, std::string> units{
      {1, " ns"}, {1'000, " µs"}, {1'000'000, " ms"}, {1'000'000'000, " s"}};
  return units.contains(figure.unit_ns) ? number + units.at(figure.unit_ns) : number;
}

std::string size_text(std::uint64_t bytes) {
  constexpr double kKibibyte = 1024;
  const auto size = static_cast<double>(bytes);
  if (size < kKibibyte) return counted(bytes, "byte");
  if (size < kKibibyte * kKibibyte) return fmt::format("{:.1f} KiB", size / kKibibyte);
  return fmt::format("{:.1f} MiB", size / kKibibyte / kKibibyte);
}

std::string result_text(std::uint32_t result) {
  static const std::map<std::uint32_t, std::string_view> names{
      {1, "INVALID_VALUE"},
      {2, "OUT_OF_MEMORY"},
      {3, "NOT_INITIALIZED"},
      {34, "STUB_LIBRARY"},
      {100, "NO_DEVICE"},
      {201, "INVALID_CONTEXT"},
      {209, "NO_BINARY_FOR_GPU"},
      {226, "CONTAINED"},
      {400, "INVALID_HANDLE"},
      {700, "ILLEGAL_ADDRESS"},
      {701, "LAUNCH_OUT_OF_RESOURCES"},
      {702, "LAUNCH_TIMEOUT"},
      {710, "ASSERT"},
      {715, "ILLEGAL_INSTRUCTION"},
      {716, "MISALIGNED_ADDRESS"},
      {719, "LAUNCH_FAILED"},
      {720, "COOPERATIVE_LAUNCH_TOO_LARGE"},
      {721, "TENSOR_MEMORY_LEAK"},
      {803, "SYSTEM_DRIVER_MISMATCH"},
      {810, "MPS_CLIENT_TERMINATED"},
      {901, "STREAM_CAPTURE_INVALIDATED"},
      {906, "STREAM_CAPTURE_IMPLICIT"},
      {911, "EXTERNAL_DEVICE"},
      {912, "INVALID_CLUSTER_SIZE"}};
  const auto name = names.find(result);
  return name == names.end() ? fmt::format("CUDA error {}", result)
                             : fmt::format("CUDA_ERROR_{} ({})", name->second, result);
}

std::string location_text(const SourceStack& stack) {
  if (stack.empty()) return "an unknown place";
  const SourceFrame& frame = stack.front();
  if (frame.line != 0) return fmt::format("{}:{}", trace::file_name(frame.file), frame.line);
  return fmt::format("{}+{:#x}", trace::file_name(frame.module), frame.offset);
}

std::string joined(std::vector<std::string> parts, std::string_view joint) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, joint));
}

std::string line_key(const SourceStack& stack) {
  if (stack.empty()) return "";
  return (stack.front().line != 0 ? stack.front().file : stack.front().module) +
         location_text(stack);
}

}  // namespace gaia::analysis
