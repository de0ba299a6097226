// The happens-before order against the oracle's, on random programs.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/lowering/model_builder.h"
#include "tests/support/catch.h"
#include "tests/unit/random_program.h"

namespace gaia::test {
namespace {

using analysis::OpId;
using Name = OrderOracle::Name;

constexpr std::uint32_t kPrograms = 300;

analysis::Model model_of(const CallList& program) {
  analysis::ModelBuilder builder;
  builder.add(trace::RunBegin{});
  builder.add(trace::ProcessBegin{});
  if (program.launch_blocking) builder.add(trace::Notice{trace::NoticeKind::launch_blocking});
  for (const trace::Call& call : program.calls) builder.add(call);
  builder.add(trace::ProcessEnd{});
  builder.add(trace::RunEnd{});
  return std::move(builder).finish();
}

// Leaves out the steps with which the model brackets a graph's nodes: no call asked for them.
std::map<Name, OpId> operations_of(const analysis::Process& process) {
  std::map<std::uint64_t, std::size_t> graph_nodes;
  std::map<Name, OpId> operations;
  for (OpId op{}; op < process.ops.next_id(); ++op) {
    const std::uint64_t entry = process.ops[op].origin.entry;
    operations[{entry, process.ops[op].in_graph ? ++graph_nodes[entry] : 0}] = op;
  }
  for (const auto& launch : graph_nodes) operations.erase({launch.first, 0});
  return operations;
}

std::string text_of(const Name& name) {
  return name.second == 0 ? fmt::format("call {}", name.first)
                          : fmt::format("node {} of call {}", name.second, name.first);
}

// The first point on which the model and the oracle differ, or nothing.
std::string disagreement(const CallList& program) {
  const OrderOracle oracle(program);
  const analysis::Model model = model_of(program);
  const analysis::Process& process = model.runs[0].processes[0];
  const std::map<Name, OpId> ops = operations_of(process);
  if (!std::ranges::equal(ops, oracle.operations(),
                          [](const auto& a, const auto& b) { return a.first == b.first; })) {
    return "the model and the oracle have different operations";
  }
  for (const auto& [name, node] : oracle.operations()) {
    const OpId op = ops.at(name);
    const analysis::Sequence completed = oracle.completed_at(node).value_or(analysis::kNever);
    if (process.order.completed_at(op) != completed) {
      return fmt::format("{} is known complete at {}, but the model says {}", text_of(name),
                         completed, process.order.completed_at(op));
    }
    const std::vector<bool> reached = oracle.reachable_from(node);
    for (const auto& [other_name, other] : oracle.operations()) {
      if (process.order.before(op, ops.at(other_name)) == reached[other]) continue;
      return fmt::format("{} is {}before {}, but the model says otherwise", text_of(name),
                         reached[other] ? "" : "not ", text_of(other_name));
    }
  }
  return "";
}

void compare_on_random_programs(Overlaps overlaps) {
  for (std::uint32_t seed = 0; seed < kPrograms; ++seed) {
    const std::string difference = disagreement(random_program(seed, overlaps));
    CAPTURE(seed, difference);
    REQUIRE(difference.empty());
  }
}

TEST_CASE("the order is the oracle's on random programs", "[order]") {
  compare_on_random_programs(Overlaps::none);
}

TEST_CASE("the order is the oracle's where syncs overlap other calls", "[order]") {
  compare_on_random_programs(Overlaps::syncs);
}

TEST_CASE("a sync of the legacy stream covers blocking streams despite an overlapping launch",
          "[order]") {
  constexpr trace::Handle kContext = 100;
  constexpr trace::Handle kBlocking = 200;
  const auto header = [&](std::uint64_t entry, std::uint64_t exit, std::uint32_t thread) {
    return trace::CallHeader{
        .entry = entry, .span = exit - entry, .thread = thread, .context = kContext};
  };
  const analysis::Model model = model_of(
      {.calls = {
           {header(1, 2, 1), trace::ContextCreate{kContext}},
           {header(3, 4, 1), trace::StreamCreate{kBlocking}},
           {header(5, 6, 1), trace::Launch{kBlocking}},
           {header(7, 9, 2), trace::Launch{trace::kLegacyStream}},
           {header(8, 10, 1), trace::Synchronize{trace::ObjectKind::stream, trace::kLegacyStream}},
       }});
  const analysis::Order& order = model.runs[0].processes[0].order;
  CHECK(order.completed_at(OpId{0}) == 10);
  CHECK(order.completed_at(OpId{1}) == analysis::kNever);
}

// Were nearly all pairs ordered, or nearly none, a wrong model could agree with the oracle.
TEST_CASE("the random programs hold ordered and unordered work", "[order]") {
  std::map<std::string, std::size_t> seen;
  for (std::uint32_t seed = 0; seed < kPrograms; ++seed) {
    const CallList program = random_program(seed, Overlaps::syncs);
    const OrderOracle oracle(program);
    REQUIRE(!oracle.deadlocks());
    seen["launch blocking"] += program.launch_blocking ? 1 : 0;
    for (const auto& [name, node] : oracle.operations()) {
      const std::optional<std::uint64_t> completed = oracle.completed_at(node);
      const std::vector<bool> reached = oracle.reachable_from(node);
      std::size_t by_host = 0;
      std::size_t by_device = 0;
      std::size_t backwards = 0;
      std::size_t unreached = 0;
      for (const auto& [other_name, other] : oracle.operations()) {
        if (other_name <= name) {
          backwards += reached[other] ? 1 : 0;
        } else if (!reached[other]) {
          ++unreached;
        } else {
          ++(completed && *completed < other_name.first ? by_host : by_device);
        }
      }
      seen["ordered by the host"] += by_host;
      seen["ordered on the device"] += by_device;
      seen["before an earlier call"] += backwards;
      seen["unordered"] += unreached;
      seen["pairs"] += by_host + by_device + unreached;
      seen["graph nodes"] += name.second != 0 ? 1 : 0;
    }
  }
  CHECK(seen["ordered by the host"] > seen["pairs"] / 10);
  CHECK(seen["ordered on the device"] > seen["pairs"] / 10);
  CHECK(seen["unordered"] > seen["pairs"] / 10);
  CHECK(seen["before an earlier call"] > kPrograms / 3);
  CHECK(seen["graph nodes"] > kPrograms);
  CHECK(seen["launch blocking"] > kPrograms / 30);
}

}  // namespace
}  // namespace gaia::test
