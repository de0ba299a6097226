// What every test program shares: failing loudly, and picking a scenario from the command line.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

// Distinct from every exit code of gaia-trace.
constexpr int kProgramBroken = 70;

inline void expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "test program broken: %s\n", what);
  std::exit(kProgramBroken);
}

inline void check(CUresult result, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "test program broken: CUDA error %d at %s:%d\n", result, file, line);
  std::exit(kProgramBroken);
}

template <typename Choice>
Choice choose(std::string_view name, const std::map<std::string_view, Choice>& choices) {
  const auto found = choices.find(name);
  expect(found != choices.end(), "unknown argument");
  return found->second;
}

inline bool is_honest(std::string_view twin) {
  return choose<bool>(twin, {{"honest", true}, {"flawed", false}});
}

using Scenario = void (*)(bool honest);

// The main function of `PROGRAM SCENARIO honest|flawed`.
inline int run_scenario(int argc, char** argv,
                        const std::map<std::string_view, Scenario>& scenarios) {
  expect(argc == 3, "usage: PROGRAM SCENARIO honest|flawed");
  choose(argv[1], scenarios)(is_honest(argv[2]));
  return 0;
}
