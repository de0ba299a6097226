// The options that may differ between one candidate and the next. Each is declared once, for the
// command line and for a manifest alike.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cli/render/json.h"
#include "trace/records.h"

namespace gaia::cli {

// On one line, in ASCII. Bytes that are not UTF-8 are replaced.
std::string line_of(const Json& json);
// A byte order mark counts as blank.
bool is_blank_line(std::string_view line);

struct JobOption {
  enum class Kind : std::uint8_t { flag, choice, text, path, list, seed, bound, seconds };
  const char* name;
  Kind kind;
  const char* values;    // a choice's, as `a|b`; otherwise a name for the value
  const char* fallback;  // as JSON
  const char* help;
};

std::span<const JobOption> job_options();

// Every option: the defaults, with what was typed. These throw Failure, naming the option.
Json parse_job_options(const std::vector<trace::Property>& typed);
void override_job_options(Json& options, const Json& overrides);

}  // namespace gaia::cli
