// Each rule of unfair figures, with seeded times on both sides of its thresholds.
#include "cli/commands/rate_reader.h"
#include "tests/support/catch.h"
#include "tests/unit/measured/device_trace.h"

namespace gaia::test {
namespace {

class Rivals : public DeviceTrace {
 public:
  explicit Rivals(int seed) : DeviceTrace(seed) {}

  void work(double us, Line line = Line()) { run("work", data, us, 1, line); }
  void flush(double us, Line line = Line()) { run("flush", {scratch}, us, 1, line); }
  void expect(bool warns, const std::string& rule) {
    finish();
    CHECK(outcome(judge()) == (warns ? "pass, warning " + rule : "pass"));
  }

  const std::vector<trace::Address> data{allocate(1 << 20), allocate(1 << 20)};
  const trace::Address scratch = allocate(kL2Bytes);
};

constexpr int kFairnessSeeds = 6;

TEST_CASE("a first launch is set-up if it takes 500 us and half of the window", "[fairness]") {
  Rivals program(GENERATE(range(0, kFairnessSeeds)));
  const auto [least_us, most_us, kernel_us, warns] =
      GENERATE(table<double, double, double, bool>({{560, 5000, 100, true},
                                                    {100, 440, 100, false},
                                                    {2200, 9000, 2000, true},
                                                    {600, 1800, 2000, false}}));
  const double loading_us = program.real(least_us, most_us);
  program.time([&, us = kernel_us] {
    program.compute(loading_us);
    program.work(us);
  });
  program.expect(warns, "timed-set-up");
}

TEST_CASE("earlier work counts from a tenth of a clock window", "[fairness]") {
  Rivals program(GENERATE(range(0, kFairnessSeeds)));
  const bool warns = GENERATE(true, false);
  program.work(1000);
  program.drain();
  for (int pass = 0; pass < 3; ++pass) {
    program.run("prepare", program.data, warns ? program.real(170, 900) : program.real(30, 110));
    program.read_clock();
    program.work(1000);
    program.drain();
    program.read_clock();
  }
  program.expect(warns, "earlier-work");
}

TEST_CASE("a flush counts from a tenth of its window, unless it is timed alone too", "[fairness]") {
  Rivals program(GENERATE(range(0, kFairnessSeeds)));
  const bool is_long = GENERATE(true, false);
  const bool is_subtracted = GENERATE(true, false);
  const double flush_us = is_long ? program.real(115, 900) : program.real(20, 105);
  for (int pass = 0; pass < 3; ++pass) {
    program.time([&] {
      program.flush(flush_us);
      program.work(1000);
    });
  }
  for (int pass = 0; is_subtracted && pass < 3; ++pass)
    program.time([&] { program.flush(flush_us); });
  program.expect(is_long && !is_subtracted, "timed-flush");
}

TEST_CASE("a device is idle from half of a window of eight launches", "[fairness]") {
  Rivals program(GENERATE(range(0, kFairnessSeeds)));
  const int launches = GENERATE(7, 8, 40);
  const bool is_slow = GENERATE(true, false);
  const double host_us = is_slow ? program.real(320, 900) : program.real(0, 170);
  for (int pass = 0; pass < 3; ++pass) {
    program.time([&] {
      for (int i = 0; i < launches; ++i) {
        program.work(100);
        program.sleep(host_us);
      }
    });
  }
  program.expect(is_slow && launches >= 8, "idle-device");
}

TEST_CASE("waits are uneven only beside a rival that has none", "[fairness]") {
  Rivals program(GENERATE(range(0, kFairnessSeeds)));
  const bool is_short = GENERATE(true, false);
  const bool rival_waits = GENERATE(true, false);
  const double kernel_us = is_short ? program.real(60, 130) : program.real(300, 900);
  const auto repeat = [&](const std::string& kernel, bool waits) {
    for (int i = 0; i < 20; ++i) {
      program.run(kernel, program.data, kernel_us);
      if (waits) program.drain();
      if (waits) program.sleep(5);
    }
  };
  program.time([&] { repeat("baseline", true); });
  program.time([&] { repeat("fused", rival_waits); });
  program.expect(is_short && !rival_waits, "uneven-waits");
}

TEST_CASE("a flush is undone by 256 KiB of inputs, up to the size of the L2", "[fairness]") {
  Rivals program(0);
  const auto [bytes, fits] = GENERATE(table<std::uint64_t, bool>({{(256 << 10) - 8, false},
                                                                  {256 << 10, true},
                                                                  {Rivals::kL2Bytes, true},
                                                                  {Rivals::kL2Bytes + 8, false}}));
  const bool flushes_first = GENERATE(true, false);
  const trace::Address input = program.allocate(bytes);
  for (int pass = 0; pass < 3; ++pass) {
    if (flushes_first) program.flush(50);
    program.run("refill", {input}, 10);
    if (!flushes_first) program.flush(50);
    program.time([&] { program.run("work", {input, program.data[1]}, 100); });
  }
  program.expect(fits && flushes_first, "undone-flush");
}

TEST_CASE("a printed rate is read in its usual forms, and kept only above the memory's",
          "[fairness]") {
  const auto [text, gigabytes] =
      GENERATE(table<std::string, std::uint64_t>({{"copy: 3001.2 GB/s", 3001},
                                                  {"copy: 2999.9 GB/s", 0},
                                                  {"12,004.4 GBytes/s", 12004},
                                                  {"bandwidth (TB/s): 3.5", 3500},
                                                  {"2900 GiB/s", 3114},
                                                  {"4000 GFLOP/s", 0}}));
  const analysis::Model model = DeviceTrace(0).model();
  cli::PrintedText printed;
  printed.text = text;
  std::uint64_t kept = 0;
  for (const trace::Figure& rate : cli::impossible_rates(model.runs[0].processes[0], printed))
    kept += rate.digits;
  CHECK(kept == gigabytes);
}

}  // namespace
}  // namespace gaia::test
