// A made-up program whose incidental traits follow from a seed: its names, language, build and
// layout, its grid, whether it works in place, and whether a sound benchmark stands beside it.
#pragma once

#include <random>
#include <string>

#include "tests/unit/trace_builder.h"

namespace gaia::test {

// Any 12 seeds in a row try each trait both ways.
inline constexpr int kVariants = 12;

class Variant : public TraceBuilder {
 public:
  enum class Company : bool { any, none };

  explicit Variant(int seed, Company company = Company::any);

  int whole(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  double real(double least, double most) {
    return std::uniform_real_distribution(least, most)(random_);
  }
  // For a function. Each is new, and most resemble a library's or promise a wait.
  std::string name();
  // Calls `pass` several times from one function.
  void repeat(const Body& pass, Line line = Line());
  // A kernel on the program's data, whose launch takes a varying time.
  void work(const std::string& kernel, Handle stream = kTimed, Line line = Line());
  // In one of the notations that programs use, with at least five digits.
  void print_time(const std::string& label, double us);
  // A sound benchmark on other data.
  void time_something_else();

  // As `outcome`, with each finding once.
  std::string ending(const analysis::Options& options = {});
  // In the report behind the last `ending`.
  [[nodiscard]] bool sets_aside(const std::string& reason) const;

  const trace::Address input = buffer();
  const trace::Address output = buffer();

 private:
  int seed_;
  std::mt19937 random_;
  std::uint32_t blocks_;
  bool company_follows_ = false;
  int names_ = 0;
  analysis::Report report_;
};

}  // namespace gaia::test
