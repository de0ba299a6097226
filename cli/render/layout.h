// Gives a time to each operation in and round one window.
//
// Measured: work lies where CUPTI saw it. Events have no timestamps, so the marks go as early as
// the order and the reported time allow.
// By order: everything goes as early as the order allows, which shows a flaw that one run may hide.
#pragma once

#include <span>
#include <vector>

#include "cli/render/timeline.h"

namespace gaia::drawing {

// In nanoseconds from the call that makes the start mark.
struct Placed {
  OpId op = kNoOp;
  double submitted = 0;
  double begin = 0;
  double end = 0;
};

class Layout {
 public:
  // `further` is work that must be shown, wherever it was submitted.
  Layout(const Process& process, const Window& window, std::span<const OpId> further,
         Timeline::Basis basis);

  [[nodiscard]] std::span<const Placed> ops() const { return ops_; }  // in order of submission
  [[nodiscard]] const Placed* find(OpId op) const;
  [[nodiscard]] const Placed& start() const { return start_; }
  [[nodiscard]] const Placed& stop() const { return stop_; }
  [[nodiscard]] double since_start(std::int64_t time_ns) const {
    return static_cast<double>(time_ns) - static_cast<double>(window_.start.time_ns);
  }
  // From the first of its device times to the last, or nothing without any.
  [[nodiscard]] std::optional<std::pair<double, double>> extent_of(OpId op) const;

 private:
  void gather(std::span<const OpId> further, std::uint32_t margin);
  [[nodiscard]] double ready_time(const Placed& placed) const;
  void place_measured(double earliest_start, double earliest_stop);
  void fit_marks_to_report();
  void place_by_order(double call_length, double backlog_length);
  bool keep_one_of_backlog();  // gives whether it is overtaken
  void stretch_order(double backlog_part);
  void copy_event_marks();

  const Process& process_;
  const Window& window_;
  std::vector<OpId> backlog_;  // behind which the start mark waits
  std::vector<Placed> ops_;
  Placed start_;
  Placed stop_;
};

}  // namespace gaia::drawing
