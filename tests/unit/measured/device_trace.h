// A made-up program on a made-up device, which runs one kernel at a time and reports its times.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/unit/trace_builder.h"

namespace gaia::test {

class DeviceTrace : public TraceBuilder {
 public:
  static constexpr std::uint64_t kL2Bytes = 32 << 20;

  explicit DeviceTrace(int seed, const std::string& file = "bench.cu")
      : TraceBuilder(file), random_(seed) {
    add(trace::Device{.l2_bytes = kL2Bytes, .memory_bytes_per_second = 3'000'000'000'000});
  }

  double real(double least, double most) {
    return std::uniform_real_distribution(least, most)(random_);
  }

  trace::Address allocate(std::uint64_t bytes, Line line = Line()) {
    const trace::Address address = new_handle() << 30;
    call(trace::Allocate{address, bytes}, line);
    return address;
  }

  void run(const std::string& kernel, std::vector<trace::Address> buffers, double us,
           std::uint64_t arguments = 1, Line line = Line()) {
    trace::Activity& activity = activities_.emplace_back(ran(kernel, std::llround(us * 1000)));
    activity.start_ns = next_start_ns();
    idle_from_ns_ = activity.start_ns + std::llround(us * 1000);
    call(trace::Launch{.stream = kTimed,
                       .kernel = text(kernel),
                       .grid = {kBlocks, 1, 1},
                       .pointers = std::move(buffers),
                       .arguments = arguments},
         line);
  }

  void drain(Line line = Line()) {
    const std::int64_t wait_ns = next_start_ns() - now_ns();
    sync_context(line);
    last_call().duration_ns = static_cast<std::uint64_t>(wait_ns);
    sleep(static_cast<double>(wait_ns) / 1000);
  }

  struct Marks {
    std::uint64_t start = 0;
    std::uint64_t stop = 0;
  };

  // One event window. Gives the entries of its marks.
  Marks time(const Body& body, Line line = Line()) {
    Marks marks;
    const Body harness = [&] {
      const Handle start = record(kTimed);
      marks.start = last_call().entry;
      const std::int64_t start_ns = next_start_ns();
      inside("candidate", body);
      const double ms = static_cast<double>(next_start_ns() - start_ns) / 1e6;
      const Handle stop = record(kTimed);
      marks.stop = last_call().entry;
      drain();
      call(trace::ElapsedTime{start, stop, static_cast<float>(ms)});
    };
    inside("time", harness, "", line);
    return marks;
  }

  // CUPTI's records follow a process's calls.
  void finish() {
    drain();
    for (const trace::Activity& activity : std::exchange(activities_, {})) add(activity);
  }

 private:
  [[nodiscard]] std::int64_t next_start_ns() const { return std::max(now_ns(), idle_from_ns_); }

  std::mt19937 random_;
  std::vector<trace::Activity> activities_;
  std::int64_t idle_from_ns_ = 0;
};

// As `outcome`, without the verdict.
inline std::string remarks_in(const analysis::Report& report) {
  const std::string whole = outcome(report);
  const std::size_t comma = whole.find(", ");
  return comma == std::string::npos ? "" : whole.substr(comma + 2);
}

}  // namespace gaia::test
