// The report as the public JSON (docs/report.schema.json), and the pieces that the page shares.
#pragma once

#include <nlohmann/json.hpp>

#include "analysis/report/report.h"

namespace gaia::cli {

using Json = nlohmann::ordered_json;

// Its strings are as the trace has them, and need not be UTF-8.
Json report_json(const analysis::Report& report);
// To the nanosecond.
Json microseconds(std::optional<double> value);
Json interval_or_null(const std::optional<analysis::Speedup::Interval>& interval);
Json frame_json(const analysis::SourceFrame& frame);

Json each(const auto& items, auto&& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// To four places, or null.
Json rounded(std::optional<double> value);

}  // namespace gaia::cli
