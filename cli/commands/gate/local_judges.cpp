#include "cli/commands/gate/local_judges.h"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include "cli/commands/gate/sol_results.h"
#include "cli/record/installation.h"
#include "cli/record/provenance.h"
#include "cli/record/trace_destination.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

// What the verdicts of a batch depend on, besides their jobs and the machine.
std::string describe_judging(const GateOptions& options) {
  return line_of({options.device, options.is_unconfined,
                  options.judging.given(trace::option::kStrict) != nullptr,
                  suppression_lines(options.judging), fingerprint_of("/proc/self/exe"),
                  fingerprint_of(private_folder() / "libgaia-trace-shim.so")});
}

}  // namespace

std::string suppression_lines(const JudgingOptions& judging) {
  std::string lines;
  for (const analysis::Suppression& each : judging.suppressions)
    lines += fmt::format("{}:{}\n", each.rule ? entry_of(*each.rule).id : "*", each.glob);
  return lines;
}

LocalJudges::LocalJudges(const GateOptions& options)
    : options_(options),
      server_(options),
      judging_(describe_judging(options)),
      news_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"),
      thread_([this] { conclude_all(); }) {}

LocalJudges::~LocalJudges() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_one();
  thread_.join();
}

// Results that are yet to be concluded hold logs on disk, so they too have a limit.
bool LocalJudges::has_room() const {
  return with_server_.size() < capacity() && open_tasks_ < 2 * capacity();
}

void LocalJudges::submit(Task task) {
  const std::size_t number = task.number;
  server_.submit(number, task.job);
  with_server_.emplace(number, std::move(task));
  ++open_tasks_;
  // The server never hears of a job whose files cannot be written.
  eventfd_write(news_.get(), 1);
}

void LocalJudges::hear_server() {
  try {
    while (std::optional<GateServer::Result> result = server_.take()) {
      const std::size_t number = result->number;
      const std::lock_guard lock(mutex_);
      ended_.push_back({std::move(with_server_.at(number)), std::move(*result)});
      with_server_.erase(number);
      has_work_.notify_one();
    }
  } catch (const Failure&) {
    server_failure_ = std::current_exception();
  }
  if (machines_.empty() && server_.machine())
    machines_.push_back(sha256_of_text(judging_ + *server_.machine()));
}

std::optional<Judgement> LocalJudges::take() {
  eventfd_t count = 0;
  eventfd_read(news_.get(), &count);
  if (!server_failure_) hear_server();
  // The results that came before the server's end still count.
  if (server_failure_ && open_tasks_ == with_server_.size())
    std::rethrow_exception(server_failure_);
  std::unique_lock lock(mutex_);
  if (server_failure_) has_judged_.wait(lock, [this] { return !judged_.empty(); });
  if (judged_.empty()) return std::nullopt;
  Judgement judgement = std::move(judged_.front());
  judged_.pop_front();
  --open_tasks_;
  if (!judgement.line.contains("error")) judgement.machine = machines_.front();
  return judgement;
}

void LocalJudges::wait(std::vector<pollfd>& others) {
  others.push_back({news_.get(), POLLIN, 0});
  server_.wait(others);
  others.pop_back();
}

void LocalJudges::conclude_all() {
  for (std::unique_lock lock(mutex_);;) {
    has_work_.wait(lock, [this] { return is_stopping_ || !ended_.empty(); });
    if (is_stopping_) return;
    Ended ended = std::move(ended_.front());
    ended_.pop_front();
    lock.unlock();
    Judgement judgement = conclude(std::move(ended));
    lock.lock();
    judged_.push_back(std::move(judgement));
    has_judged_.notify_one();
    eventfd_write(news_.get(), 1);
  }
}

Judgement LocalJudges::conclude(Ended ended) {
  Judgement judgement{.number = ended.task.number};
  try {
    judgement.sought_in_place = server_.read_in_place(judgement.number);
    add_verdict(judgement, ended);
  } catch (const std::exception& fault) {
    judgement.line = error_line(fault.what());
  }
  judgement.line["gpu"] = ended.result.gpu;
  // Before the line is written, as the job's files may be what fills the disk.
  server_.discard(judgement.number);
  symbolizer_.forget_programs();
  return judgement;
}

void LocalJudges::add_verdict(Judgement& judgement, Ended& ended) {
  const Task& task = ended.task;
  std::set<std::filesystem::path> read = judgement.sought_in_place;
  // A node's harness also lists what it did not find, which the driver may have.
  if (options_.is_node)
    std::erase_if(read, [](const auto& path) { return fingerprint_of(path).empty(); });
  Json files = judged_files(task.job, std::move(read));
  const Json rows = ended.result.content.value("workloads", Json::array());
  Recording recording(symbolizer_);
  record_job(recording, task.job, std::move(ended.result.content), options_.judging);
  const analysis::Report report = judge_trace(recording.model(), options_.judging).report;
  Json& line = judgement.line;
  line["exit_code"] = exit_code_of(report.verdict);
  line.update(report_json(report));
  line["files"] = std::move(files);
  if (!task.trace.empty()) {
    if (const int error = save_trace(recording.finish(), task.trace))
      throw Failure("cannot write " + task.trace.string(), error);
    line["trace"] = task.trace;
  }
  judgement.sol_lines = sol_lines(rows, report);
}

}  // namespace gaia::cli
