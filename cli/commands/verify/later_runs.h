// Makes `verify`'s runs after the first, and leaves the program's files as the first left them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands/first_run.h"
#include "cli/os/terminal.h"
#include "trace/names.h"
#include "trace/plan.h"

namespace gaia::cli {

// No further run is worth making: one was interrupted, or used up --timeout.
struct Stopped {};

// The program, or its reference.
struct Subject {
  std::string name;  // for the progress line
  std::vector<std::string> command;
  trace::role::Verified roles;
  const analysis::Run* traced = nullptr;
  std::optional<double> patience_seconds;
  // A child may not be ended early: a pool would wait for its result for ever.
  bool may_end_early = false;
  bool keeps_allocator = false;
};

struct RunRequest {
  trace::RunBegin begin;
  trace::Plan plan;
  bool with_cupti = false;
};

struct MadeRun {
  const analysis::Run* run = nullptr;
  std::string output;  // these two only of a run over poisoned memory
  std::string files;
  pid_t pid = 0;
};

class LaterRuns {
 public:
  LaterRuns(const LaunchOptions& first, Recording& recording)
      : first_(first), recording_(recording) {}
  ~LaterRuns() { clear_progress(); }
  LaterRuns(const LaterRuns&) = delete;
  LaterRuns& operator=(const LaterRuns&) = delete;

  void clear_progress() { progress_.show(""); }

  // With the GPU to itself, as a timed run must be.
  MadeRun make(const Subject& subject, RunRequest request, std::string_view purpose);
  // Side by side, where they have the room and cannot get in each other's way.
  std::vector<MadeRun> make_all(const Subject& subject, const std::vector<RunRequest>& requests,
                                std::string_view purpose);

 private:
  [[nodiscard]] std::size_t most_at_once(const Subject& subject) const;
  [[nodiscard]] LaunchOptions prepare(const Subject& subject, const RunRequest& request);
  // Gives no run for one that must be made again, alone.
  std::vector<MadeRun> make_together(const Subject& subject, std::vector<RunRequest> requests,
                                     std::string_view purpose);

  const LaunchOptions& first_;
  Recording& recording_;
  std::optional<off_t> input_ = input_position();
  Progress progress_;
  int runs_ = 1;
  bool changes_files_ = false;

  static std::optional<off_t> input_position();
};

}  // namespace gaia::cli
