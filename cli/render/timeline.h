// What a page draws of a run: plain data, of a size that does not grow with the trace's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/judge.h"

namespace gaia::drawing {

using namespace analysis;

// Where a piece of work stands to the window that is drawn.
enum class Standing : std::uint8_t {
  other,  // not the window's
  inside,
  early,
  late,
  early_and_late,
  stray,  // submitted outside the marks, and named by a finding
};

inline bool escapes(Standing standing) { return standing > Standing::inside; }

// One window and its surroundings. Times are nanoseconds from the start mark.
struct Timeline {
  enum class Basis : std::uint8_t { measured, order };
  struct Lane {
    std::string name;
    bool is_host = false;
  };
  struct Point {
    std::size_t lane = 0;
    double time = 0;
  };
  struct Bar {
    std::size_t lane = 0;
    double begin = 0;
    double end = 0;
    Point submitted;
    double last_submitted = 0;
    Standing standing{};
    std::size_t call = 0;   // in `Pictures::calls`; the first, where the bar sums up several
    std::size_t count = 1;  // of the operations that it stands for
  };
  struct Mark {
    Point at;
    Point submitted;
    std::size_t call = 0;
  };
  struct Arrow {
    enum class Kind : std::uint8_t { wait, missing_wait, missing_sync, missing_join };
    Kind kind{};
    Point from;
    Point to;
  };
  struct Label {  // an NVTX range
    std::size_t lane = 0;
    double begin = 0;
    double end = 0;
    std::size_t call = 0;
  };

  Basis basis{};
  std::vector<Lane> lanes;
  std::vector<Bar> bars;
  Mark start;
  Mark stop;
  std::vector<Arrow> arrows;
  std::vector<Label> labels;
};

struct Call {
  std::string name;
  Site site;
};

struct DrawnWindow {
  std::size_t index = 0;
  std::string reason;  // for which it was chosen
  std::optional<double> reported_us;
  std::optional<double> device_us;
  std::vector<Timeline> timelines;  // the measured one first, where there is one
};

// Consecutive windows: one, unless the benchmark has very many.
struct WindowGroup {
  struct Times {
    double least_us = 0;
    double median_us = 0;
    double most_us = 0;
  };
  std::size_t first = 0;
  std::size_t count = 0;
  std::size_t escaping = 0;  // windows whose own work escapes
  std::optional<Times> reported;
  std::optional<Times> device;
};

struct BenchmarkPictures {
  std::vector<WindowGroup> groups;   // all its windows
  std::vector<DrawnWindow> windows;  // the most telling first
};

struct Pictures {
  std::vector<BenchmarkPictures> benchmarks;  // one for each of the report's
  std::vector<Call> calls;
};

Pictures draw_run(const JudgedRun& judged, const Symbols& symbols);

}  // namespace gaia::drawing
