// Whoever turns a batch's jobs into lines of results: this machine's GPUs, or a cluster's.
#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "cli/commands/gate/job.h"
#include "cli/os/errors.h"

namespace gaia::cli {

struct Task {
  std::size_t number = 0;  // used once
  Job job;
  std::filesystem::path trace;  // empty where none is wanted
};

struct Judgement {
  std::size_t number = 0;
  Json line;  // all of it but the id and the digest
  Json sol_lines;
  std::string machine;  // of `Judges::machines`; empty where there is no verdict
  // What the harness looked for beyond the job's copies.
  std::set<std::filesystem::path> sought_in_place;
};

inline Json error_line(const std::string& message) {
  return {
      {"exit_code", kExitFailure}, {"verdict", nullptr}, {"speedup", nullptr}, {"error", message}};
}

class Judges {
 public:
  virtual ~Judges() = default;

  // A hash for each kind of machine, of all that a verdict depends on besides its job.
  [[nodiscard]] virtual const std::vector<std::string>& machines() const = 0;
  // Never before `machines` are known.
  [[nodiscard]] virtual bool has_room() const = 0;
  virtual void submit(Task task) = 0;
  // Call it until it gives nothing, before each `wait`. Both throw as the Companion's do.
  virtual std::optional<Judgement> take() = 0;
  virtual void wait(std::vector<pollfd>& others) = 0;
};

}  // namespace gaia::cli
