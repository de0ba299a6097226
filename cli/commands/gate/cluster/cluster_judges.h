// The judges of a Ray cluster, behind the relay (python/gaia_trace/_cluster/).
//
// A job travels with its files. A node says what else the models looked for, and its verdict stands
// only if it found there what they would have found here. Otherwise the job goes again, with those
// files too.
#pragma once

#include <deque>
#include <functional>

#include "cli/commands/gate/companion.h"
#include "cli/commands/gate/judges.h"

namespace gaia::cli {

class ClusterJudges : public Judges {
 public:
  using Warn = std::function<void(const std::string&)>;

  ClusterJudges(const GateOptions& options, Warn warn);
  ~ClusterJudges() override;
  ClusterJudges(const ClusterJudges&) = delete;
  ClusterJudges& operator=(const ClusterJudges&) = delete;

  [[nodiscard]] const std::vector<std::string>& machines() const override { return machines_; }
  [[nodiscard]] bool has_room() const override;
  void submit(Task task) override;
  std::optional<Judgement> take() override;
  void wait(std::vector<pollfd>& others) override;

 private:
  struct Away {
    Task task;
    std::string problem;  // the same for jobs that can share a warm reference
    // The files that go along only because an earlier job lacked them.
    std::set<std::filesystem::path> guessed;
  };

  [[nodiscard]] std::filesystem::path folder_of(std::size_t number) const;
  void send(Away away);
  void receive(const Json& reply);
  bool drop_changed_guesses(Away& away);
  bool add_lacking_files(Away& away, const Json& reply);
  void keep_outputs(const Task& task, Json& line) const;
  void end(Judgement judgement);

  Companion relay_;
  Warn warn_;
  std::vector<std::string> machines_;
  std::size_t capacity_ = 0;
  bool has_joined_ = false;  // from then on there may be judges to stop
  std::map<std::size_t, Away> away_;
  std::deque<Judgement> judged_;
  // By problem: the files that its reference has turned out to need, such as stored inputs.
  std::map<std::string, std::set<std::filesystem::path>> unforeseen_;
};

}  // namespace gaia::cli
