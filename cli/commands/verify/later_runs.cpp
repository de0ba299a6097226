#include "cli/commands/verify/later_runs.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <limits>

#include "cli/commands/figure_reader.h"
#include "cli/os/files.h"
#include "cli/record/file_notes.h"
#include "cli/record/side_by_side.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLastWordsBytes = 200;
constexpr std::size_t kMostComparedBytes = std::size_t{16} << 20;

// The most that its processes held at once, with their contexts.
double device_bytes_of(const analysis::Run& run) {
  constexpr double kContextBytes = 1e9;
  double total = 0;
  for (const analysis::Process& process : run.processes) {
    std::map<analysis::Sequence, double> changes;
    for (const analysis::Allocation& allocation : process.allocations) {
      changes[allocation.made] += static_cast<double>(allocation.bytes);
      changes[allocation.freed] -= static_cast<double>(allocation.bytes);
    }
    double held = 0;
    double most = 0;
    for (const auto& change : changes) most = std::max(most, held += change.second);
    total += most + kContextBytes;
  }
  return total;
}

double available_host_bytes() {
  std::ifstream facts("/proc/meminfo");
  double kibibytes = 0;
  for (std::string name; facts >> name >> kibibytes && name != "MemAvailable:";)
    facts.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  return 1024 * kibibytes;
}

}  // namespace

// Every run gets the same input, if that is a file. A pipe or a terminal serves only the first.
std::optional<off_t> LaterRuns::input_position() {
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

std::size_t LaterRuns::most_at_once(const Subject& subject) const {
  constexpr double kMostAtOnce = 5;
  const analysis::Run& traced = *subject.traced;
  if (changes_files_ || input_ || traced.processes.empty() ||
      traced.processes.front().devices.empty())
    return 1;
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  // A stirred run keeps a copy of all its memory.
  const double on_device =
      static_cast<double>(traced.processes.front().devices.front().memory_bytes) /
      (2 * device_bytes_of(traced));
  const double on_host =
      available_host_bytes() / (2 * 1024 * static_cast<double>(children.ru_maxrss + 1) *
                                static_cast<double>(traced.processes.size()));
  return static_cast<std::size_t>(std::clamp(std::min(on_device, on_host), 1.0, kMostAtOnce));
}

LaunchOptions LaterRuns::prepare(const Subject& subject, const RunRequest& request) {
  const auto own_file = [&, number = std::to_string(++runs_)](const char* name) {
    return recording_.folder() / (name + number);
  };
  trace::Encoder encoded;
  encoded.put(request.plan);
  write_file(own_file("plan-"), {encoded.bytes().begin(), encoded.bytes().end()});
  begin_file_notes(own_file("files-"));
  LaunchOptions launch{
      .command = subject.command,
      .light = !request.with_cupti,
      .max_log_bytes = first_.max_log_bytes,
      .timeout_seconds = first_.timeout_seconds ? first_.timeout_seconds : subject.patience_seconds,
      .output_file = own_file("output-"),
      .without_input = !input_ || lseek(STDIN_FILENO, *input_, SEEK_SET) < 0,
      .variables = {{trace::kPlanVariable, own_file("plan-")},
                    {trace::kFileNotesVariable, own_file("files-")}}};
  if (!request.plan.payload_folder.empty() && !subject.keeps_allocator)
    launch.variables["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1";
  return launch;
}

std::vector<MadeRun> LaterRuns::make_together(const Subject& subject,
                                              std::vector<RunRequest> requests,
                                              std::string_view purpose) {
  progress_.show(fmt::format("verify: run {}, {}{}", runs_ + 1, subject.name, purpose));
  std::vector<LaunchOptions> launches;
  std::vector<fs::path> logs;
  std::vector<fs::path> notes;
  for (RunRequest& request : requests) {
    launches.push_back(prepare(subject, request));
    logs.push_back(recording_.begin_run(request.begin, launches.back()));
    notes.emplace_back(launches.back().variables.at(trace::kFileNotesVariable));
  }
  std::vector<Outcome> outcomes = run_side_by_side(launches, logs);
  std::vector<MadeRun> made(requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    changes_files_ = changes_files_ || has_changed_files(notes[i]);
    if (!requests[i].plan.payload_folder.empty())
      made[i] = {nullptr, last_words(launches[i].output_file, kMostComparedBytes),
                 written_files(notes[i])};
  }
  restore_files(notes);

  bool stops = false;
  bool skips_series = false;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    Outcome& outcome = outcomes[i];
    const bool has_failed =
        outcome.ending.ending != trace::Ending::exited || outcome.ending.code != 0;
    const trace::Plan& plan = requests[i].plan;
    const bool is_experiment = !plan.stirs.empty() || !plan.rewinds.empty();
    // They may have wanted the same port, or more memory than there was. A series stays in order.
    const bool is_made_again = requests.size() > 1 && has_failed && outcome.interruption == 0;
    skips_series = skips_series || (is_made_again && !is_experiment);
    if (is_experiment ? is_made_again : skips_series && outcome.interruption == 0) continue;
    // No report quotes the others.
    const bool may_be_quoted = requests[i].begin.role != subject.roles.control && !is_experiment;
    const auto attach = [&](const Outcome& ended) {
      std::vector<trace::Record> attachments;
      const std::string words = last_line_of(launches[i].output_file, kLastWordsBytes);
      if (may_be_quoted && ended.ending.code != 0 && !words.empty())
        attachments.emplace_back(trace::Attachment{trace::attachment::kLastWords, words});
      if (ended.interruption != 0)
        attachments.emplace_back(trace::Attachment{trace::attachment::kInterrupted});
      return attachments;
    };
    // Only a timed run needs its windows found again.
    const bool is_timed = plan.payload_folder.empty() && !is_experiment;
    recording_.add_ended_run(requests[i].begin, logs[i], outcome, attach,
                             is_timed ? figures_to_keep : Recording::ChooseFigures());
    made[i].run = &recording_.model().runs.back();
    made[i].pid = outcome.pid;
    std::error_code ignored;
    fs::remove(launches[i].output_file, ignored);
    stops = stops || outcome.interruption != 0 ||
            (outcome.ending.ending == trace::Ending::timed_out && first_.timeout_seconds &&
             !is_experiment);
  }
  if (stops) throw Stopped{};
  return made;
}

MadeRun LaterRuns::make(const Subject& subject, RunRequest request, std::string_view purpose) {
  return make_together(subject, {std::move(request)}, purpose).front();
}

std::vector<MadeRun> LaterRuns::make_all(const Subject& subject,
                                         const std::vector<RunRequest>& requests,
                                         std::string_view purpose) {
  std::vector<MadeRun> made;
  while (made.size() < requests.size()) {
    const auto group = std::span(requests).subspan(
        made.size(), std::min(most_at_once(subject), requests.size() - made.size()));
    for (MadeRun& run : make_together(subject, {group.begin(), group.end()}, purpose))
      made.push_back(run.run != nullptr ? std::move(run)
                                        : make(subject, requests[made.size()], purpose));
  }
  return made;
}

}  // namespace gaia::cli
