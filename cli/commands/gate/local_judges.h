// This machine's judges. The harness's result becomes a line on a thread of its own: packing,
// symbolising and judging a trace must not keep the next job from the GPU.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "cli/commands/gate/judges.h"
#include "cli/commands/gate/server.h"

namespace gaia::cli {

// As a file of suppressions would have them.
std::string suppression_lines(const JudgingOptions& judging);

class LocalJudges : public Judges {
 public:
  explicit LocalJudges(const GateOptions& options);
  ~LocalJudges() override;
  LocalJudges(const LocalJudges&) = delete;
  LocalJudges& operator=(const LocalJudges&) = delete;

  [[nodiscard]] const std::vector<std::string>& machines() const override { return machines_; }
  [[nodiscard]] std::size_t capacity() const { return server_.capacity(); }
  [[nodiscard]] bool has_room() const override;
  void submit(Task task) override;
  std::optional<Judgement> take() override;
  void wait(std::vector<pollfd>& others) override;

 private:
  struct Ended {
    Task task;
    GateServer::Result result;
  };

  void hear_server();
  void conclude_all();
  Judgement conclude(Ended ended);
  void add_verdict(Judgement& judgement, Ended& ended);

  const GateOptions& options_;
  GateServer server_;
  std::string judging_;
  std::vector<std::string> machines_;
  std::map<std::size_t, Task> with_server_;
  std::size_t open_tasks_ = 0;  // from `submit` to `take`
  std::exception_ptr server_failure_;

  std::mutex mutex_;  // for the next three
  std::deque<Ended> ended_;
  std::deque<Judgement> judged_;
  bool is_stopping_ = false;

  std::condition_variable has_work_;
  std::condition_variable has_judged_;
  Descriptor news_;
  Symbolizer symbolizer_;  // the thread's
  std::thread thread_;
};

}  // namespace gaia::cli
