// gaia-trace verify PROGRAM: the ordinary run, and then the runs that force synchronization, that
// rewind and stir memory, and that compare results.
#include <fmt/core.h>
#include <sys/stat.h>

#include <chrono>
#include <utility>

#include "analysis/verdict/compare_bytes.h"
#include "analysis/verdict/planning.h"
#include "analysis/verdict/reproducibility.h"
#include "analysis/verdict/rewinding.h"
#include "analysis/verdict/stir_plans.h"
#include "analysis/verdict/transfers.h"
#include "cli/commands/first_run.h"
#include "cli/commands/live_trace.h"
#include "cli/commands/shared_options.h"
#include "cli/commands/verify/later_runs.h"
#include "cli/commands/verify/poison_effect.h"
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

bool uses_pytorch(const Run& run, const analysis::Symbols& symbols) {
  const analysis::CodeRoles roles(symbols);
  return std::ranges::any_of(run.processes, [&](const analysis::Process& process) {
    return std::ranges::any_of(process.ops, [&](const analysis::Op& op) {
      return roles.dialect(op.origin.stack) == analysis::Dialect::pytorch;
    });
  });
}

bool uses_cuda_only_in(const Run& run, pid_t program) {
  return run.processes.size() == 1 && std::cmp_equal(run.processes.front().identity.pid, program);
}

std::size_t runs_to_explain(const trace::Difference& difference) {
  if (!difference.to_host) return 0;
  if (difference.follows_poison) return analysis::kRunsToShowPoison;
  // One more looks for kernels that read the clock.
  if (difference.varying_words > 0) return kRunsToTellWhy + 1;
  return difference.unwritten_bytes > 0 ? kRunsToShowEffect : 0;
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

    const Subject program{"",      options_.launch.command, trace::role::kProgram,
                          &traced, patience_since(began),   uses_cuda_only_in(traced, first.pid)};
    try {
      const analysis::Options judging = options_for(traced, options_.judging);
      const analysis::JudgedRun judged = analysis::judge_run(traced, model().symbols, judging);
      time_again(program, judged);
      rewind(program, judged);
      const bool must_repeat = !reference.empty() || judging.bitwise;
      const Status status = compare_results(program, must_repeat ? kRunsToTellWhy : kRunsToAgree,
                                            stirs_of(program, judged));
      if (!reference.empty()) run_reference(reference, status == Status::differs);
    } catch (const Stopped&) {
      // The trace says why.
    } catch (const Failure& failure) {
      // What the earlier runs have proved still stands.
      later_.clear_progress();
      fmt::print(stderr, "gaia-trace: verify cannot go on: {}\n", printable(failure.what()));
    }
  }

 private:
  [[nodiscard]] const analysis::Model& model() const { return recording_.model(); }

  static double patience_since(Clock::time_point began) {
    return kLeastPatienceSeconds +
           kPatienceInFirstRuns * std::chrono::duration<double>(Clock::now() - began).count();
  }

  void time_again(const Subject& program, const analysis::JudgedRun& judged) {
    RunRequest fenced{{program.roles.fenced}, analysis::plan_fences(judged, model().symbols)};
    if (!analysis::needs_fences(judged, fenced.plan)) {
      fenced.begin.options.push_back({trace::option::kAlsoPlain, ""});
    } else if (!options_.launch.light) {
      later_.make(program, {{trace::role::kPlain}}, "timing without fences");
    }
    later_.make(program, std::move(fenced), "timing with fences");
  }

  void rewind(const Subject& program, const analysis::JudgedRun& judged) {
    trace::Plan plan{.rewinds = analysis::plan_rewinds(judged, model().symbols)};
    if (plan.rewinds.empty()) return;
    plan.replays = analysis::plan_replays(*program.traced, model().symbols);
    later_.make(program, {{trace::role::kRewound}, std::move(plan), /*with_cupti=*/true},
                "rewinding");
  }

  [[nodiscard]] std::vector<RunRequest> stirs_of(const Subject& subject,
                                                 const analysis::JudgedRun& judged) const {
    using Scope = trace::Stirred::Scope;
    std::vector<RunRequest> requests;
    for (const Scope scope : {Scope::everything, Scope::supplied_inputs, Scope::changing_inputs}) {
      trace::Plan plan{.stirs = analysis::plan_stirs(judged, model().symbols, scope)};
      if (plan.stirs.empty()) continue;
      plan.replays = analysis::plan_replays(*subject.traced, model().symbols);
      plan.ends_after_stirs = subject.may_end_early;
      requests.push_back({{subject.roles.stirred}, std::move(plan)});
    }
    return requests;
  }

  void run_reference(const std::string& command, bool must_repeat) {
    Subject reference{"the reference: ", {"/bin/sh", "-c", command}, trace::role::kReference};
    const Clock::time_point began = Clock::now();
    const MadeRun first = later_.make(reference, {{reference.roles.traced}}, "finding its windows");
    reference.traced = first.run;
    reference.may_end_early = uses_cuda_only_in(*first.run, first.pid);
    if (!reference.traced->succeeded()) return;
    reference.patience_seconds = patience_since(began);
    const analysis::JudgedRun judged = analysis::judge_run(
        *reference.traced, model().symbols,
        {.nvtx_globs = options_for(model().runs.front(), options_.judging).nvtx_globs});
    later_.make(reference,
                {{reference.roles.fenced}, analysis::plan_fences(judged, model().symbols)},
                "timing with fences");
    if (must_repeat) {
      compare_results(reference, kLeastReferenceRuns, stirs_of(reference, judged));
    } else {
      later_.make_all(reference, stirs_of(reference, judged), "stirring");
    }
  }

  // First without PyTorch's caching allocator, under which a tensor is seldom fresh memory. `stirs`
  // are made beside the first of these runs.
  Status compare_results(Subject subject, std::size_t least_runs, std::vector<RunRequest> stirs) {
    const bool has_allocator = uses_pytorch(*subject.traced, model().symbols);
    // Its graphs need the allocator.
    subject.keeps_allocator =
        has_allocator &&
        std::ranges::any_of(subject.traced->processes, [](const analysis::Process& process) {
          return !process.captures.empty();
        });
    for (;; subject.keeps_allocator = true) {
      const bool all_succeeded = run_series(subject, least_runs, std::exchange(stirs, {}));
      const Status status = analysis::judge_repeats(model(), subject.roles).summary.status;
      if (all_succeeded || status == Status::follows_poison) return status;
      // The program may have failed its own check of the result.
      const bool needs_zeros =
          later_
              .make(subject, untimed(subject, subject.roles.control, 0, false), "comparing results")
              .run->succeeded();
      if (needs_zeros || !has_allocator || subject.keeps_allocator)
        return analysis::judge_repeats(model(), subject.roles).summary.status;
    }
  }

  // Gives whether all its runs ended well.
  bool run_series(const Subject& subject, std::size_t least_runs,
                  std::vector<RunRequest> requests) {
    std::vector<MadeRun> made;
    std::vector<const Run*> runs;
    std::vector<trace::Difference> differences;
    for (std::size_t wanted = least_runs; made.size() < wanted; requests.clear()) {
      const std::size_t others = requests.size();
      for (std::size_t i = made.size(); i < wanted; ++i) {
        requests.push_back(untimed(subject, subject.roles.untimed,
                                   i % 2 == 0 ? analysis::kNanPoison : analysis::kFinitePoison,
                                   i == kRunsToTellWhy));
      }
      std::vector<MadeRun> all = later_.make_all(subject, requests, "comparing results");
      std::ranges::move(std::span(all).subspan(others), std::back_inserter(made));
      while (runs.size() < made.size()) runs.push_back(made[runs.size()].run);
      differences = analysis::find_differences(
          analysis::line_up(runs, model().symbols),
          [this](const trace::Payload& payload) { return read_payload(payload); });
      wanted = std::ranges::all_of(runs, &Run::succeeded) ? least_runs : kRunsToTellWhy;
      for (const trace::Difference& difference : differences)
        wanted = std::max(wanted, runs_to_explain(difference));
    }
    std::vector<trace::Record> results(differences.begin(), differences.end());
    results.emplace_back(
        trace::Attachment{trace::attachment::kPoisonEffect, find_poison_effect(made)});
    recording_.record_results({subject.roles.comparison}, std::move(results));
    std::error_code ignored;
    fs::remove_all(payloads_, ignored);
    return std::ranges::all_of(runs, &Run::succeeded);
  }

  RunRequest untimed(const Subject& subject, const char* role, std::uint8_t poison,
                     bool finds_clock_kernels) {
    if (mkdir(payloads_.c_str(), 0700) != 0 && errno != EEXIST)
      throw Failure("cannot make " + payloads_.string(), errno);
    trace::RunBegin begin{.role = role,
                          .options = {{trace::option::kPoison, std::to_string(poison)}}};
    if (subject.keeps_allocator) begin.options.push_back({trace::option::kCaching, ""});
    return {std::move(begin),
            {.payload_folder = payloads_,
             .poison = poison,
             .finds_clock_kernels = finds_clock_kernels,
             .replays = analysis::plan_replays(*subject.traced, model().symbols)}};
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
  LaterRuns later_{options_.launch, recording_};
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
      "Runs an unmodified program several times: traced, with synchronization forced, and with its "
      "memory rewound, stirred and poisoned.");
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
  add_same_problem_option(app, options->judging);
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
