#include "cli/commands/gate/job_options.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "cli/os/errors.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

using Kind = JobOption::Kind;

constexpr auto kOptions = std::to_array<JobOption>({
    {"baseline", Kind::choice, "inductor|eager", R"("inductor")",
     "What the speed-up is against: the reference under torch.compile, or as it is"},
    {"metric", Kind::choice, "device|latency", R"("device")",
     "What the speed-up is of: a call behind a backlog, or calls back to back, launches included"},
    {"entry", Kind::text, "NAME", R"("")",
     "The candidate's class or function, if not the usual one"},
    {"weights", Kind::choice, "seed|state-dict", R"("seed")",
     "Seed both constructors alike, or load the reference's weights"},
    {"mode", Kind::choice, "train|eval", R"("train")", "The mode of both models"},
    {"precision", Kind::choice, "fp32|fp16|bf16", R"("fp32")", "The type of weights and inputs"},
    {"seed", Kind::seed, "N", "0", "The seed from which all others follow"},
    {"edges", Kind::choice, "error|warn|off", R"("error")",
     "What a wrong result on an edge input is"},
    {"allow-tf32", Kind::flag, "", "false", "Admit TF32 even where the reference does not use it"},
    {"atol", Kind::bound, "NUMBER", "null", "An absolute bound, in place of the derived one"},
    {"rtol", Kind::bound, "NUMBER", "null", "A relative bound, in place of the derived one"},
    {"tolerance", Kind::choice, "problem|derived|kernelbench", R"("problem")",
     "Where the error bounds come from. Those of a problem that states none are derived"},
    {"workload", Kind::list, "NAME", "[]",
     "Judge only the workloads whose names begin so, or that have these values. May be repeated"},
    {"dynamic", Kind::list, "NAME=LO:HI", "[]",
     "A size that varies: one of the reference's, or INPUT.DIM. May be repeated"},
    {"determinism", Kind::choice, "bitwise|tolerance", R"("bitwise")",
     "tolerance: variation within the bounds only warns"},
    {"backward", Kind::flag, "", "false",
     "Check the gradients too, and time the forward and backward passes together"},
    {"explicit-state", Kind::flag, "", "false", "Change the weights between calls too"},
    {"emit-graph", Kind::path, "FILE", R"("")", "Write the reference's functionalised graph"},
    {trace::option::kRequireCustomKernel, Kind::flag, "", "false",
     "Reject a candidate that runs no kernel of its own"},
    {"replay", Kind::text, "CASE", R"("")", "Check only the input that a finding names"},
    {"timeout", Kind::seconds, "SECONDS", "120", "For each stage but the build"},
    {"build-timeout", Kind::seconds, "SECONDS", "600", "For importing the candidate"},
});

const JobOption& find_option(const std::string& name) {
  const auto* const found =
      std::ranges::find_if(kOptions, [&](const JobOption& option) { return name == option.name; });
  if (found == kOptions.end())
    throw Failure("there is no option '" + name + "'; see `gaia-trace gate --help`");
  return *found;
}

// Gives what the option takes, where the value is not that.
std::optional<std::string> fault_in(const JobOption& option, const Json& value) {
  constexpr std::uint64_t kSeeds = std::uint64_t{1} << 31;
  const auto unless = [](bool fits, std::string wanted) {
    return fits ? std::nullopt : std::optional(std::move(wanted));
  };
  switch (option.kind) {
    case Kind::flag:
      return unless(value.is_boolean(), "true or false");
    case Kind::choice:
      return unless(
          value.is_string() && value.get<std::string>().find('|') == std::string::npos &&
              fmt::format("|{}|", option.values).find('|' + value.get<std::string>() + '|') !=
                  std::string::npos,
          option.values);
    case Kind::list:
      return unless(value.is_array() &&
                        std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string)),
                    "a list of strings");
    case Kind::seed:
      return unless(value.is_number_unsigned() && value.get<std::uint64_t>() < kSeeds,
                    "a whole number from 0 to 2147483647");
    case Kind::bound:
      return unless(value.is_null() || (value.is_number() && value.get<double>() >= 0),
                    "a number that is not negative");
    case Kind::seconds:
      return unless(value.is_number() && value.get<double>() > 0, "a positive number of seconds");
    default:
      return unless(value.is_string(), "a string");
  }
}

void set(Json& options, const JobOption& option, Json value) {
  if (option.kind == Kind::list && value.is_string()) value = Json::array({value});
  if (const auto wanted = fault_in(option, value)) {
    throw Failure(fmt::format("--{} takes {}, not {}", option.name, *wanted, line_of(value)));
  }
  options[option.name] = std::move(value);
}

// What is no number stays text, for the message.
Json number_in(const std::string& text, Kind kind) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != 0 || !std::isfinite(number)) return text;
  return kind == Kind::seed && Json::accept(text) ? Json::parse(text) : Json(number);
}

}  // namespace

std::string line_of(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

bool is_blank_line(std::string_view line) {
  return line.find_first_not_of(" \t\r\xef\xbb\xbf") == std::string_view::npos;
}

std::span<const JobOption> job_options() { return kOptions; }

Json parse_job_options(const std::vector<trace::Property>& typed) {
  Json options;
  for (const JobOption& option : kOptions) options[option.name] = Json::parse(option.fallback);
  for (const auto& [name, text] : typed) {
    const JobOption& option = find_option(name);
    if (option.kind == Kind::list) {
      options[name].push_back(text);
    } else if (option.kind == Kind::flag) {
      options[name] = true;
    } else {
      set(options, option, option.kind >= Kind::seed ? number_in(text, option.kind) : Json(text));
    }
  }
  return options;
}

void override_job_options(Json& options, const Json& overrides) {
  if (!overrides.is_object()) throw Failure("`options` must be an object");
  for (const auto& entry : overrides.items()) {
    std::string name = entry.key();
    std::ranges::replace(name, '_', '-');
    set(options, find_option(name), entry.value());
  }
}

}  // namespace gaia::cli
