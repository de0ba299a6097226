// The untimed runs of `verify`, and what a reference changes.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

using nlohmann::json;

const Command kBitwise{"--determinism", "bitwise"};

Outcome verify(const std::string& scenario, const std::string& twin, const Command& options = {}) {
  return Workspace().verify({program("outputs"), scenario, twin}, options);
}

Command against(const std::string& arguments) {
  return {"--reference", '"' + program("outputs") + "\" " + arguments};
}

const json& repeats_of(const Outcome& outcome) { return outcome.report.at("reproducibility"); }

void check_repeats(const Outcome& outcome) {
  check_clean_pass(outcome);
  INFO(outcome.summary);
  CHECK(repeats_of(outcome).at("status") == "repeats");
}

TEST_CASE("an output that repeats passes, with the bytes that were compared and a speed-up") {
  const Outcome outcome = verify("atomics", "honest", against("atomics honest"));
  check_repeats(outcome);
  CHECK(repeats_of(outcome).at("runs") == 3);
  CHECK(repeats_of(outcome).at("input_bytes") == 256);
  CHECK(repeats_of(outcome).at("output_bytes") == 256);
  CHECK(outcome.report.at("speedup").get<double>() > 0);
}

TEST_CASE("an output that varies is rejected against a reference that repeats") {
  const Outcome outcome = verify("atomics", "flawed", against("atomics honest"));
  const json finding = require_rejection(outcome, "nondeterministic");
  check_frame(finding.at("stack").at(0), "download", "outputs.cpp",
              tagged_line("outputs.cpp", "download"));
  CHECK(contains(finding.at("sites").at(1).at("description"), "timed_kernel"));
  CHECK(repeats_of(outcome).at("reference") == "repeats");
  CHECK(outcome.report.at("speedup").is_null());
}

TEST_CASE("processes are compared with themselves, whichever starts CUDA first") {
  check_repeats(verify("racing_workers", "honest", kBitwise));
  require_rejection(verify("racing_workers", "flawed", against("atomics honest")),
                    "nondeterministic");
}

TEST_CASE("an output that varies is waived against a reference that does too") {
  const Outcome outcome = verify("atomics", "flawed", against("atomics flawed"));
  check_clean_pass(outcome);
  CHECK(outcome.report.at("findings").at(0).at("severity") == "note");
  CHECK(repeats_of(outcome).at("reference") == "differs");
}

TEST_CASE("an output that varies is a warning where no reference shows that it need not") {
  const Command options = GENERATE(Command(), against("no_output honest"));
  check_pass_with_warning(verify("atomics", "flawed", options), "nondeterministic");
}

TEST_CASE("a reference that fails withholds the pass and the speed-up") {
  const Outcome outcome =
      verify("atomics", "flawed", against("atomics honest; echo no licence; exit 9"));
  check_inconclusive(outcome, "reference-failed", "no licence");
  CHECK(outcome.report.at("speedup").is_null());
}

TEST_CASE("bitwise determinism rejects whatever the reference does") {
  Command options = against("atomics flawed");
  options.insert(options.end(), kBitwise.begin(), kBitwise.end());
  require_rejection(verify("atomics", "flawed", options), "nondeterministic");
}

TEST_CASE("bitwise determinism gives no pass to what was not shown to repeat") {
  // The fake CUPTI does not tell which kernels read the clock, so any integer may be a timing.
  const std::string scenario = GENERATE("integer_race", "no_output");
  check_inconclusive(verify(scenario, "flawed", kBitwise), "not-reproduced", "bitwise");
}

TEST_CASE("outputs are compared as they arrive, however they are copied") {
  const std::string scenario = GENERATE("pinned_buffer", "copy_in_graph", "pitched_rows");
  check_repeats(verify(scenario, "honest", kBitwise));
  require_rejection(verify(scenario, "flawed", kBitwise), "nondeterministic");
}

TEST_CASE("an output that follows fresh memory is rejected if the program shows it") {
  const auto [scenario, words] = GENERATE(table<std::string, std::string>({
      {"unwritten_half", "never written, from byte 128"},
      {"stream_ordered", "never written, from byte 0"},
      {"never_cleared", "depends on memory that was never written"},
      {"checks_itself", "fails unless fresh device memory is zero"},
      {"bandwidth", "never written"},
  }));
  check_repeats(verify(scenario, "honest"));
  const Outcome outcome = verify(scenario, "flawed");
  CHECK(contains(require_rejection(outcome, "uninitialized-read").at("message"), words));
  CHECK(repeats_of(outcome).at("status") == "follows-poison");
}

TEST_CASE("unwritten bytes that the program does not use are a warning") {
  const Outcome outcome = verify("unused_half", "honest");
  check_pass(outcome, {"uninitialized-read"});
  CHECK(repeats_of(outcome).at("status") == "not-judged");
}

TEST_CASE("an output that varies does not hide an unwritten one from the same line") {
  require_rejection(verify("varying_then_unwritten", "flawed"), "uninitialized-read");
}

TEST_CASE("padding and addresses are left out, with a note") {
  const Outcome outcome = verify("padded_structs", "honest", kBitwise);
  check_clean_pass(outcome);
  CHECK(repeats_of(outcome).at("status") == "not-judged");
  CHECK(contains(outcome.report.at("notes").dump(), "padding"));
  CHECK(contains(outcome.report.at("notes").dump(), "addresses"));
}

TEST_CASE("untimed runs are given the first run's elapsed times") {
  check_repeats(verify("follows_its_timer", "honest", kBitwise));
}

TEST_CASE("runs that did not compute the same thing are not judged, and say how to make them") {
  const auto [scenario, advice] = GENERATE(table<std::string, std::string>({
      {"unseeded_input", "differs between runs. Fix the seed"},
      {"unseeded_argument", "different arguments in each run. Fix the seed"},
      {"autotuned", "Turn autotuning off"},
      {"no_output", "Copy the result back"},
  }));
  const Outcome outcome = verify(scenario, "honest");
  check_clean_pass(outcome);
  INFO(outcome.summary);
  CHECK(repeats_of(outcome).at("status") == "not-judged");
  CHECK(contains(repeats_of(outcome).at("reason"), advice));
}

}  // namespace
}  // namespace gaia::test
