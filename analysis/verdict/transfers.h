// Lines up the copies of `verify`'s untimed runs.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "analysis/model/model.h"
#include "trace/bytes.h"

namespace gaia::analysis {

// One copy between the host and a device, as each run made it.
struct Transfer {
  struct Instance {
    const Process* process = nullptr;
    const trace::Payload* payload = nullptr;
    OpId op = kNoOp;
    std::uint8_t poison = 0;
  };
  std::uint32_t process = 0;  // its index in the first run
  std::vector<Instance> runs;

  [[nodiscard]] const trace::Payload& payload() const { return *runs.front().payload; }
  [[nodiscard]] const Origin& origin() const {
    return runs.front().process->ops[runs.front().op].origin;
  }
};

// The copies that all runs made, in the first run's order. What a vendor library or an autotuner
// copies for itself is no input or output of the program's.
std::vector<Transfer> line_up(std::span<const Run* const> runs, const Symbols& symbols);

// Gives what a copy carried, or nothing where that was not kept.
using PayloadReader = std::function<std::optional<std::string>(const trace::Payload&)>;

// One for each transfer on which the runs disagree.
std::vector<trace::Difference> find_differences(std::span<const Transfer> transfers,
                                                const PayloadReader& read);

}  // namespace gaia::analysis
