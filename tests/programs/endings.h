// What endings.cpp and its tests agree on.
#pragma once

// Three windows, each with a flush before it and one timed kernel.
constexpr int kBenchmarkLaunches = 6;
// After the benchmark, shared among some threads.
constexpr int kLaterLaunches = 1000;
constexpr int kAllLaunches = kBenchmarkLaunches + kLaterLaunches;
// Enough for a log of more than 1 MiB, even without CUPTI.
constexpr int kManyLaunches = 50'000;

// A scenario that waits writes a byte here first. All its processes keep it open.
constexpr int kReadyDescriptor = 9;
