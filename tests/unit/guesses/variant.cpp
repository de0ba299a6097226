#include "tests/unit/guesses/variant.h"

#include <fmt/core.h>

#include <array>
#include <set>

namespace gaia::test {
namespace {

constexpr std::array kUsersFiles{"bench.cu", "logging.cpp", "torch/timer.py", "wait_until.cu"};
constexpr std::array kUsersModules{"bench", "libtorch_my_ops.so", "libcublas_like.so",
                                   "libcuda_utils.so", "libompute.so"};
constexpr std::array kUsersFunctions{"run",
                                     "launch_and_wait_for_gpu",
                                     "sleep_until_done",
                                     "autotune",
                                     "log_step",
                                     "cudaBench",
                                     "warm_up",
                                     "flush_cache"};

}  // namespace

Variant::Variant(int seed, Company company)
    : TraceBuilder(kUsersFiles.at(seed % kUsersFiles.size()),
                   {.module = kUsersModules.at(seed % kUsersModules.size()),
                    .blank_lines = static_cast<std::uint32_t>(seed / 2 % 3),
                    .is_stripped = seed % 3 == 1}),
      seed_(seed),
      random_(seed),
      blocks_(seed / 3 % 2 == 0 ? 1 : whole(2, 5000)) {
  upload(kTimed, input);
  sync_context();
  if (company == Company::none) return;
  if (seed / 4 % 3 == 1) time_something_else();
  company_follows_ = seed / 4 % 3 == 2;
}

std::string Variant::name() {
  ++names_;
  return fmt::format("{}{}", kUsersFunctions.at((seed_ + names_) % kUsersFunctions.size()), names_);
}

void Variant::repeat(const Body& pass, Line line) {
  const Body loop = [&] {
    for (int left = whole(4, 9); left > 0; --left) pass();
  };
  inside(name(), loop, "", line);
}

void Variant::work(const std::string& kernel, Handle stream, Line line) {
  const bool is_in_place = seed_ % 2 == 1;
  launch(stream, kernel, is_in_place ? std::vector{input} : std::vector{input, output}, blocks_,
         line);
  sleep(real(0, 30));
}

void Variant::print_time(const std::string& label, double us) {
  const std::array notations{fmt::format(": {:.3f} us", us),
                             fmt::format(" \x1b[1m{:.6f}\x1b[0mms", us / 1e3),
                             fmt::format(" {:.5e}", us / 1e6), fmt::format("_ns={:.0f}", us * 1e3),
                             fmt::format(",1024,{:.6f},ok", us / 1e3)};
  print(label + notations.at(seed_ % notations.size()) + '\n');
}

void Variant::time_something_else() {
  const std::vector buffers{buffer(), buffer()};
  repeat([&] {
    const Handle start = record(kTimed);
    launch(kTimed, "other", buffers);
    read_elapsed(start, record(kTimed));
  });
}

std::string Variant::ending(const analysis::Options& options) {
  sync_context();
  if (std::exchange(company_follows_, false)) time_something_else();
  report_ = judge(options);
  std::set<std::pair<analysis::Rule, analysis::Severity>> seen;
  std::erase_if(report_.findings, [&](const analysis::Finding& finding) {
    return !seen.emplace(finding.rule, finding.severity).second;
  });
  return outcome(report_);
}

bool Variant::sets_aside(const std::string& reason) const {
  return std::ranges::any_of(report_.set_aside, [&](const analysis::Remark& remark) {
    return remark.reason == reason && !remark.sites.front().stack.empty();
  });
}

}  // namespace gaia::test
