// gaia-trace verify PROGRAM: the ordinary run, and then the runs that force synchronization and
// that compare results.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

#include "analysis/verdict/compare_bytes.h"
#include "analysis/verdict/planning.h"
#include "analysis/verdict/reproducibility.h"
#include "analysis/verdict/transfers.h"
#include "cli/commands/figure_reader.h"
#include "cli/commands/first_run.h"
#include "cli/commands/live_trace.h"
#include "cli/commands/shared_options.h"
#include "cli/os/files.h"
#include "cli/os/terminal.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;
using analysis::Run;
using Clock = std::chrono::steady_clock;
using Status = analysis::Reproducibility::Status;

// Runs that agree over both poisons need no more, unless a race that shows later could reject.
constexpr std::size_t kRunsToAgree = 2;
// Two with one poison and one with the other tell variation from a dependence on the poison.
constexpr std::size_t kRunsToTellWhy = 3;
// A reference that only seemed to repeat would reject a candidate that is no worse.
constexpr std::size_t kLeastReferenceRuns = 5;
// Without --timeout, a fence or a poison that makes the program hang must not hang `verify`.
constexpr double kLeastPatienceSeconds = 60;
constexpr double kPatienceInFirstRuns = 20;
constexpr std::size_t kLastWordsBytes = 200;

// No further run is worth making: one was interrupted, or used up --timeout.
struct Stopped {};

// Every run gets the same input, if that is a file. A pipe or a terminal serves only the first.
std::optional<off_t> input_position() {
  struct stat status {};
  if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

bool uses_pytorch(const Run& run, const analysis::Symbols& symbols) {
  const analysis::CodeRoles roles(symbols);
  return std::ranges::any_of(run.processes, [&](const analysis::Process& process) {
    return std::ranges::any_of(process.ops, [&](const analysis::Op& op) {
      return roles.dialect(op.origin.stack) == analysis::Dialect::pytorch;
    });
  });
}

std::size_t runs_to_explain(const trace::Difference& difference) {
  if (!difference.to_host) return 0;
  if (difference.follows_poison) return analysis::kRunsToShowPoison;
  // One more looks for kernels that read the clock.
  if (difference.varying_words > 0) return kRunsToTellWhy + 1;
  return difference.unwritten_bytes > 0 ? kRunsToTellWhy : 0;
}

class Verifier {
 public:
  Verifier(RunOptions& options, Recording& recording) : options_(options), recording_(recording) {}

  void run(const std::string& reference) {
    std::vector<trace::Property> saved{{trace::option::kVerify, ""}};
    if (!reference.empty()) saved.push_back({trace::option::kReference, ""});
    const Clock::time_point began = Clock::now();
    const Outcome first = record_first_run(options_, recording_, saved);
    const Run& traced = model().runs.front();
    if (first.interruption != 0 || !traced.succeeded() || traced.processes.empty()) return;

    const Subject program{"", options_.launch.command, trace::role::kProgram, &traced,
                          patience_since(began)};
    try {
      const analysis::Options judging = options_for(traced, options_.judging);
      const trace::Plan fences = plan_fences(traced, judging);
      if (!options_.launch.light)
        rerun(program, {trace::role::kPlain}, {}, "timing without fences");
      rerun(program, {program.roles.fenced}, fences, "timing with fences");
      const bool must_repeat = !reference.empty() || judging.bitwise;
      const Status status = compare_results(program, must_repeat ? kRunsToTellWhy : kRunsToAgree);
      if (!reference.empty()) run_reference(reference, status == Status::differs);
    } catch (const Stopped&) {
      progress_.show("");
    } catch (const Failure& failure) {
      // What the earlier runs have proved still stands.
      progress_.show("");
      fmt::print(stderr, "gaia-trace: verify cannot go on: {}\n", printable(failure.what()));
    }
  }

 private:
  struct Subject {
    std::string name;  // for the progress line
    std::vector<std::string> command;
    trace::role::Verified roles;
    const Run* traced = nullptr;
    std::optional<double> patience_seconds;
    bool keeps_allocator = false;
  };

  [[nodiscard]] const analysis::Model& model() const { return recording_.model(); }

  static double patience_since(Clock::time_point began) {
    return kLeastPatienceSeconds +
           kPatienceInFirstRuns * std::chrono::duration<double>(Clock::now() - began).count();
  }

  [[nodiscard]] trace::Plan plan_fences(const Run& traced, const analysis::Options& options) const {
    return analysis::plan_fences(analysis::judge_run(traced, model().symbols, options),
                                 model().symbols);
  }

  const Run& rerun(const Subject& subject, trace::RunBegin begin, const trace::Plan& plan,
                   std::string_view purpose) {
    progress_.show(fmt::format("verify: run {}, {}{}", ++runs_, subject.name, purpose));
    trace::Encoder encoded;
    encoded.put(plan);
    const fs::path plan_path = recording_.folder() / "plan";
    write_file(plan_path, {encoded.bytes().begin(), encoded.bytes().end()});

    LaunchOptions launch{.command = subject.command,
                         .light = true,
                         .max_log_bytes = options_.launch.max_log_bytes,
                         .timeout_seconds = options_.launch.timeout_seconds
                                                ? options_.launch.timeout_seconds
                                                : subject.patience_seconds,
                         .output_file = recording_.folder() / "output",
                         .without_input = !input_ || lseek(STDIN_FILENO, *input_, SEEK_SET) < 0,
                         .variables = {{trace::kPlanVariable, plan_path}}};
    if (!plan.payload_folder.empty() && !subject.keeps_allocator)
      launch.variables["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1";
    // No report quotes a control run.
    const bool may_be_quoted = begin.role != subject.roles.control;
    const auto attach = [&](const Outcome& ended) {
      std::vector<trace::Record> attachments;
      const std::string words = last_line_of(launch.output_file, kLastWordsBytes);
      if (may_be_quoted && ended.ending.code != 0 && !words.empty()) {
        attachments.emplace_back(trace::Attachment{trace::attachment::kLastWords, words});
      }
      if (ended.interruption != 0)
        attachments.emplace_back(trace::Attachment{trace::attachment::kInterrupted});
      return attachments;
    };
    // Only a timed run needs its windows found again.
    const Outcome outcome = recording_.record(
        std::move(begin), launch, attach,
        plan.payload_folder.empty() ? figures_to_keep : Recording::ChooseFigures());
    if (outcome.interruption != 0 ||
        (outcome.ending.ending == trace::Ending::timed_out && options_.launch.timeout_seconds))
      throw Stopped{};
    return model().runs.back();
  }

  void run_reference(const std::string& command, bool must_repeat) {
    Subject reference{"the reference: ", {"/bin/sh", "-c", command}, trace::role::kReference};
    const Clock::time_point began = Clock::now();
    reference.traced = &rerun(reference, {reference.roles.traced}, {}, "finding its windows");
    if (!reference.traced->succeeded()) return;
    reference.patience_seconds = patience_since(began);
    const analysis::Options options{
        .nvtx_globs = options_for(model().runs.front(), options_.judging).nvtx_globs};
    rerun(reference, {reference.roles.fenced}, plan_fences(*reference.traced, options),
          "timing with fences");
    if (must_repeat) compare_results(reference, kLeastReferenceRuns);
  }

  // First without PyTorch's caching allocator, under which a tensor is seldom fresh memory.
  Status compare_results(Subject subject, std::size_t least_runs) {
    const bool has_allocator = uses_pytorch(*subject.traced, model().symbols);
    // Its graphs need the allocator.
    subject.keeps_allocator =
        has_allocator &&
        std::ranges::any_of(subject.traced->processes, [](const analysis::Process& process) {
          return !process.captures.empty();
        });
    for (;; subject.keeps_allocator = true) {
      const bool all_succeeded = run_series(subject, least_runs);
      const Status status = analysis::judge_repeats(model(), subject.roles).summary.status;
      if (all_succeeded || status == Status::follows_poison) return status;
      // The program may have failed its own check of the result.
      const bool needs_zeros = run_untimed(subject, subject.roles.control, 0, false).succeeded();
      if (needs_zeros || !has_allocator || subject.keeps_allocator)
        return analysis::judge_repeats(model(), subject.roles).summary.status;
    }
  }

  // Gives whether all its runs ended well.
  bool run_series(const Subject& subject, std::size_t least_runs) {
    std::vector<const Run*> runs;
    std::vector<trace::Difference> differences;
    for (std::size_t wanted = least_runs; runs.size() < wanted;) {
      const std::uint8_t poison =
          runs.size() % 2 == 0 ? analysis::kNanPoison : analysis::kFinitePoison;
      runs.push_back(
          &run_untimed(subject, subject.roles.untimed, poison, runs.size() == kRunsToTellWhy));
      if (runs.size() < least_runs) continue;
      differences = analysis::find_differences(
          analysis::line_up(runs, model().symbols),
          [this](const trace::Payload& payload) { return read_payload(payload); });
      wanted = std::ranges::all_of(runs, &Run::succeeded) ? least_runs : kRunsToTellWhy;
      for (const trace::Difference& difference : differences)
        wanted = std::max(wanted, runs_to_explain(difference));
    }
    recording_.record_results({subject.roles.comparison}, {differences.begin(), differences.end()});
    std::error_code ignored;
    fs::remove_all(payloads_, ignored);
    return std::ranges::all_of(runs, &Run::succeeded);
  }

  const Run& run_untimed(const Subject& subject, const char* role, std::uint8_t poison,
                         bool finds_clock_kernels) {
    if (mkdir(payloads_.c_str(), 0700) != 0 && errno != EEXIST)
      throw Failure("cannot make " + payloads_.string(), errno);
    trace::RunBegin begin{.role = role,
                          .options = {{trace::option::kPoison, std::to_string(poison)}}};
    if (subject.keeps_allocator) begin.options.push_back({trace::option::kCaching, ""});
    return rerun(subject, std::move(begin),
                 {.payload_folder = payloads_,
                  .poison = poison,
                  .finds_clock_kernels = finds_clock_kernels,
                  .replays = analysis::plan_replays(*subject.traced, model().symbols)},
                 "comparing results");
  }

  [[nodiscard]] std::optional<std::string> read_payload(const trace::Payload& payload) const {
    const fs::path path = payloads_ / trace::payload_name(payload);
    std::error_code ignored;
    if (fs::file_size(path, ignored) != payload.bytes) return std::nullopt;
    std::string content(payload.bytes, '\0');
    open_for_reading(path).read(content.data(), static_cast<std::streamsize>(content.size()));
    return content;
  }

  RunOptions& options_;
  Recording& recording_;
  fs::path payloads_ = recording_.folder() / "payloads";
  std::optional<off_t> input_ = input_position();
  Progress progress_;
  int runs_ = 1;
};

int verify_command(RunOptions options, const std::string& reference) {
  prepare_run(options);
  LiveTrace trace(options.trace_path, options.launch.command.front(), options.judging);
  Verifier(options, trace.recording()).run(reference);
  return trace.save_and_report(options.judging);
}

}  // namespace

Action declare_verify(CLI::App& app) {
  app.description(
      "Runs an unmodified program several times: traced, with synchronization forced, and over "
      "poisoned memory.");
  app.footer(R"(Examples:
  gaia-trace verify ./bench
  gaia-trace verify --reference './bench --baseline' -- ./bench --fused)");
  const auto options = std::make_shared<RunOptions>();
  const CLI::Option* const reference =
      app.add_option("--reference",
                     "A shell command to compare with: for the speed-up, and for whether results "
                     "must repeat")
          ->type_name("CMD");
  add_determinism_option(app, options->judging);
  add_run_options(app, *options);
  return [options, reference](Words program) {
    const auto command = reference->as<std::string>();
    if (!reference->empty() && command.find_first_not_of(" \t") == std::string::npos)
      throw Failure("--reference takes a command");
    options->launch.command = std::move(program);
    return verify_command(*options, command);
  };
}

}  // namespace gaia::cli
