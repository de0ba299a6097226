// Why an output may differ between runs through no fault of its kernels.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/verdict/transfers.h"

namespace gaia::analysis {

// Where the runs did not compute the same thing up to this output: what differed, and how to make
// it the same. `varying_inputs` are the uploads on which they disagree.
std::optional<std::string> find_unequal_history(const Transfer& output,
                                                std::span<const Transfer* const> varying_inputs,
                                                const Symbols& symbols);

enum class Timings : std::uint8_t { no, unknown, yes };

// Whether the varying words can be readings of the device's clock.
Timings are_timings(const Transfer& output, const trace::Difference& difference,
                    const Symbols& symbols);

}  // namespace gaia::analysis
