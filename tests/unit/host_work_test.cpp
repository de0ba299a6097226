// What `gate` charges for the host's work, on both sides of each threshold.
#include "analysis/inference/host_work.h"

#include <random>

#include "analysis/inference/find_windows.h"
#include "tests/support/catch.h"
#include "tests/unit/trace_builder.h"

namespace gaia::test {
namespace {

using analysis::kLongestColdLaunchUs;
using analysis::kLongestWarmLaunchUs;

// A worker whose calls are made at chosen times.
class TimedWorker {
 public:
  // Each of the next calls is made after `pause_us`, and lasts `duration_us`.
  void launch(double pause_us, double duration_us = 0) {
    program_.launch(kTimed, "kernel");
    stamp(pause_us, duration_us);
  }
  void synchronize(double pause_us, double duration_us) {
    program_.sync_stream(kTimed);
    stamp(pause_us, duration_us);
  }

  // Three windows behind a backlog, and then three of two calls each.
  double charge_us(const TraceBuilder::Body& cold_call, const TraceBuilder::Body& warm_call) {
    for (int i = 0; i < 3; ++i) window(cold_call, 1);
    for (int i = 0; i < 3; ++i) window(warm_call, 2);
    const analysis::Model model = program_.model();
    const analysis::Process& process = model.runs.at(0).processes.at(0);
    const std::vector<analysis::Window> windows = find_event_windows(process);
    return hidden_host_work_us(process, std::span(windows).first(3), std::span(windows).last(3), 2);
  }

 private:
  void stamp(double pause_us, double duration_us) {
    trace::CallHeader& call = program_.last_call();
    call.time_ns = std::llround(1000 * (now_us_ += pause_us));
    call.duration_ns = std::llround(1000 * duration_us);
    now_us_ += duration_us;
  }

  void window(const TraceBuilder::Body& call, int calls) {
    const trace::Handle start = program_.record(kTimed);
    stamp(1, 0);
    for (int i = 0; i < calls; ++i) call();
    const trace::Handle stop = program_.record(kTimed);
    stamp(0, 0);
    program_.read_elapsed(start, stop);
  }

  TraceBuilder program_;
  double now_us_ = 0;
};

TEST_CASE("only the host's work beyond ordinary launches is charged", "[host work]") {
  std::mt19937 random(GENERATE(range(0, 30)));
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const double warm = between(1, 0.99 * kLongestWarmLaunchUs);
  const double cold = between(warm, 0.99 * kLongestColdLaunchUs);
  const double work = between(1.01 * kLongestWarmLaunchUs, 0.99 * kLongestColdLaunchUs);
  const double long_work = between(1.01 * kLongestColdLaunchUs, 1e5);
  TimedWorker worker;
  const auto launches = [&](double pause_us, std::uint32_t count = 1) {
    return [&worker, pause_us, count] {
      for (std::uint32_t i = 0; i < count; ++i) worker.launch(pause_us);
    };
  };

  SECTION("any number of launches is free") {
    const auto count = static_cast<std::uint32_t>(between(1, 50));
    CHECK(worker.charge_us(launches(cold, count), launches(warm, count)) == 0);
  }
  SECTION("work that also shows on a warm core") {
    CHECK(worker.charge_us(launches(work + 1), launches(work)) == Approx(work).margin(0.01));
  }
  SECTION("work that is done only behind a backlog") {
    CHECK(worker.charge_us(launches(long_work), launches(warm)) == Approx(long_work).margin(0.01));
  }
  SECTION("a launch that waits for room in the queue is no work") {
    const auto blocked = [&] {
      worker.launch(warm, long_work);
      worker.launch(warm);
    };
    CHECK(worker.charge_us(blocked, blocked) == 0);
  }
  SECTION("what follows a wait is in the window already") {
    const auto call = [&] {
      worker.launch(0);
      worker.synchronize(long_work, 4000);
      worker.launch(3 * long_work);
    };
    CHECK(worker.charge_us(call, call) == Approx(long_work).margin(0.01));
  }
  SECTION("polling for the backlog is no work") {
    const auto call = [&] {
      worker.launch(0);
      worker.synchronize(4000, 0);
    };
    CHECK(worker.charge_us(call, call) == 0);
  }
}

}  // namespace
}  // namespace gaia::test
