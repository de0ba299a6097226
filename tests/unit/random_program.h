#pragma once

#include <cstdint>

#include "tests/unit/order_oracle.h"

namespace gaia::test {

enum class Overlaps : bool { none, syncs };

// The calls of a program that cannot deadlock. A seed gives the same program everywhere.
CallList random_program(std::uint32_t seed, Overlaps overlaps);

}  // namespace gaia::test
