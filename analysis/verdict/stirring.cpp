#include "analysis/verdict/stirring.h"

#include <fmt/core.h>

#include "analysis/model/live_memory.h"
#include "analysis/verdict/pairing.h"
#include "analysis/verdict/stir_plans.h"
#include "analysis/wording/wording.h"

namespace gaia::analysis {
namespace {

using trace::Stirred;
using trace::WatchedPiece;

constexpr std::uint64_t kWordBytes = 4;
// A counter or a marker changes no more than this, and a result that is worth a cache has more.
constexpr std::uint64_t kMostCounterWords = 16;
constexpr std::uint64_t kLeastResultWords = 256;
constexpr std::uint64_t kLeastZeroWords = 16384;

// What a stirred run's window has in common with the first run's.
enum class Match : std::uint8_t { work, work_and_buffers };

// Each kernel and copy of a stretch, with its buffers as every run names them.
auto placed_work(const Process& process, Sequence start, Sequence stop, Match match) {
  std::set<std::tuple<trace::TextId, trace::Dimensions, std::uint32_t, std::uint64_t>> work;
  const LiveMemory memory(process, start);
  std::set<TaskId> seen;
  for (OpId op = process.first_op_from(start); op < process.first_op_from(stop); ++op) {
    if (!seen.insert(process.ops[op].task).second) continue;
    for (const TaskId leaf : process.leaves_of(op)) {
      const Task& task = process.tasks[leaf];
      work.emplace(task.kernel, task.grid, 0, task.bytes);
      if (match == Match::work) continue;
      for (const trace::Address buffer : device_buffers(task)) {
        if (const auto piece = memory.rest_from(buffer))
          work.emplace(task.kernel, task.grid, piece->allocation + 1, piece->offset);
      }
    }
  }
  return work;
}

std::uint64_t sum_of(const Stirred& result, auto&& count) {
  std::uint64_t sum = 0;
  for (const WatchedPiece& watched : result.pieces) sum += std::invoke(count, watched);
  return sum;
}

std::uint64_t stirred_words(const Stirred& result) {
  return sum_of(
      result, [](const WatchedPiece& watched) { return watched.is_stirred ? watched.floats : 0; });
}

class StirJudge {
 public:
  StirJudge(JudgedRun& first, std::size_t index, const Model& model, std::string_view role)
      : first_(first), index_(index), model_(model), role_(role) {}

  void judge() {
    BenchmarkSummary& summary = first_.report.benchmarks[index_];
    everything_ = result_of(Stirred::Scope::everything);
    if (everything_ == nullptr) {
      // Other buffers may have been stirred than were meant, but what changed was still written.
      const Stirred* const misplaced = result_of(Stirred::Scope::everything, Match::work);
      const std::uint64_t changed =
          misplaced != nullptr ? sum_of(*misplaced, &WatchedPiece::changed) : 0;
      if (changed > kMostCounterWords) summary.written_bytes = changed * kWordBytes;
      summary.stir_problem = misplaced != nullptr ? "its buffers lie elsewhere in each run"
                                                  : "no stirred run got through the same window";
      return;
    }
    for (const WatchedPiece& watched : everything_->pieces)
      pieces_[process_.allocations[watched.piece.allocation].address + watched.piece.offset] =
          &watched;
    find_handed_pieces();
    changed_ = sum_of(*everything_, &WatchedPiece::changed);
    summary.written_bytes = changed_ * kWordBytes;
    const Stirred* const supplied = result_of(Stirred::Scope::supplied_inputs);
    if (supplied != nullptr && stirred_words(*supplied) > 0 && changed_ > kMostCounterWords &&
        sees_all_)
      summary.follows_inputs = sum_of(*supplied, &WatchedPiece::changed) > kMostCounterWords;

    if (summary.follows_inputs == true && downloads_what_it_wrote()) clear_guesses();
    if (!judge_empty_kernels() && !judge_stale_result() && !judge_changing_inputs()) judge_data();
  }

 private:
  [[nodiscard]] const Stirred* result_of(Stirred::Scope scope,
                                         Match match = Match::work_and_buffers) const {
    const auto is_of_window = [&](const Stirred& result) {
      return result.scope == scope && result.first_entry == window_.start.entry &&
             result.process == static_cast<std::size_t>(&process_ - first_.run->processes.data()) &&
             std::ranges::all_of(result.pieces, [&](const WatchedPiece& watched) {
               return watched.piece.allocation < process_.allocations.size();
             });
    };
    for (const Run& run : model_.runs) {
      if (run.header.role != role_) continue;
      for (const Process& process : run.processes) {
        const auto result = std::ranges::find_if(process.stirred, is_of_window);
        if (result != process.stirred.end() &&
            placed_work(process, result->start_entry, result->stop_entry, match) ==
                placed_work(process_, window_.start.entry, window_.stop.entry, match)) {
          return &*result;
        }
      }
    }
    return nullptr;
  }

  // Null for memory that was not watched.
  [[nodiscard]] const WatchedPiece* piece_at(trace::Address address) const {
    const auto after = pieces_.upper_bound(address);
    if (after == pieces_.begin()) return nullptr;
    const auto [begin, watched] = *std::prev(after);
    return address - begin < watched->piece.bytes ? watched : nullptr;
  }

  void find_handed_pieces() {
    for (const OpId op : window_.work) {
      for (const TaskId leaf : process_.leaves_of(op)) {
        const Task& task = process_.tasks[leaf];
        if (task.kind == TaskKind::kernel) kernels_.try_emplace({task.kernel, task.grid}, op);
        for (const trace::Address buffer : device_buffers(task)) {
          const WatchedPiece* const piece = piece_at(buffer);
          if (piece != nullptr) handed_.try_emplace(piece, op);
          sees_all_ = sees_all_ && piece != nullptr;
        }
      }
    }
  }

  // Takes the later work that is not timed, with each of its buffers' pieces.
  void for_each_later_use(auto&& visit) const {
    for (OpId op = window_.work.back() + 1; op < process_.ops.next_id(); ++op) {
      const Task& task = process_.task_of(op);
      const bool is_other_kernel = task.kind == TaskKind::kernel &&
                                   takes_two_buffers(process_, op) &&
                                   !kernels_.contains({task.kernel, task.grid});
      if (!task.is_download() && !is_other_kernel) continue;
      for (const trace::Address buffer : device_buffers(task)) visit(op, piece_at(buffer), buffer);
    }
  }

  [[nodiscard]] bool downloads_what_it_wrote() const {
    bool downloads = false;
    for_each_later_use([&](OpId op, const WatchedPiece* piece, trace::Address /*buffer*/) {
      downloads = downloads || (process_.task_of(op).is_download() && piece != nullptr &&
                                piece->changed > kMostCounterWords);
    });
    return downloads;
  }

  void clear_guesses() {
    for (Finding& finding : first_.report.findings) {
      const bool is_guess = finding.rule == Rule::cached_result ||
                            finding.rule == Rule::precomputed ||
                            finding.rule == Rule::deferred_work;
      if (!is_guess || finding.benchmark != index_) continue;
      finding.severity = Severity::note;
      finding.explanation =
          "Stirring shows that the window writes the result that is fetched, and that this follows "
          "the inputs.";
      finding.fix.clear();
    }
  }

  bool add(Rule rule, std::string message, std::string explanation, std::string fix,
           std::vector<Site> sites, Severity severity = Severity::error) {
    sites.push_back(wording_.site(benchmark_.first().start, "starts the timer"));
    first_.report.findings.push_back({.rule = rule,
                                      .severity = severity,
                                      .message = std::move(message),
                                      .explanation = std::move(explanation),
                                      .fix = std::move(fix),
                                      .count = benchmark_.windows.size(),
                                      .sites = std::move(sites),
                                      .benchmark = index_});
    return true;
  }

  [[nodiscard]] bool is_empty_kernel(trace::TextId kernel) const {
    return std::ranges::any_of(model_.runs, [&](const Run& run) {
      return std::ranges::any_of(run.processes, [&](const Process& process) {
        return std::ranges::any_of(process.notices, [&](const trace::Notice& notice) {
          return notice.kind == trace::NoticeKind::empty_kernel &&
                 notice.text == model_.symbols.text(kernel);
        });
      });
    });
  }

  // One that takes no buffer times the launch, on purpose.
  bool judge_empty_kernels() {
    if (changed_ > 0 || kernels_.empty() || handed_.empty() ||
        !std::ranges::all_of(
            kernels_, [&](const auto& kernel) { return is_empty_kernel(kernel.first.first); })) {
      return false;
    }
    const auto [kernel, op] = *kernels_.begin();
    return add(Rule::empty_kernel, wording_.kernel(kernel.first) + " was compiled to nothing",
               "It is handed buffers, but has no code that could touch them, and the window writes "
               "no memory. The figure is the cost of a launch.",
               "store the result, or store it under a condition that the compiler cannot decide",
               {wording_.work_site(op)});
  }

  // The last work before the window that was handed this buffer, if that is a kernel on several.
  [[nodiscard]] OpId maker_of(trace::Address buffer) const {
    BufferSet wanted;
    wanted.add(buffer);
    for (OpId op = window_.work.front(); op-- > OpId{};) {
      const bool is_as_timed = std::ranges::any_of(window_.work, [&](OpId timed) {
        return process_.ops[timed].task == process_.ops[op].task &&
               process_.arguments[timed] == process_.arguments[op];
      });
      if (!wanted.touched_by(process_, op) || process_.task_of(op).is_download() || is_as_timed)
        continue;
      const bool is_timed_elsewhere =
          std::ranges::any_of(first_.benchmarks, [&](const Benchmark& other) {
            return &other != &benchmark_ && other.process == &process_ &&
                   !other.last().encloses_others &&
                   other.window_at(process_.ops[op].origin.entry) != nullptr;
          });
      return takes_two_buffers(process_, op) && !is_timed_elsewhere ? op : kNoOp;
    }
    return kNoOp;
  }

  // Integers and zeros are not stirred, so writing them again does not show.
  static bool may_hide_result(const WatchedPiece& watched) {
    const std::uint64_t words = watched.piece.bytes / kWordBytes;
    return words - std::min(words, watched.floats + watched.zeros) >
           std::max(kMostCounterWords, watched.floats / 8);
  }

  bool judge_stale_result() {
    if (changed_ > kMostCounterWords || !sees_all_ ||
        std::ranges::any_of(handed_, [](const auto& each) { return may_hide_result(*each.first); }))
      return false;
    bool has_result = std::ranges::any_of(
        window_.work, [&](OpId op) { return process_.task_of(op).is_download(); });
    std::pair stale(kNoOp, kNoOp);  // its maker and its user
    std::set<const WatchedPiece*> seen;
    for_each_later_use([&](OpId op, const WatchedPiece* piece, trace::Address buffer) {
      const Task& task = process_.task_of(op);
      const bool is_handed = handed_.contains(piece);
      const bool is_small = task.is_download() && task.bytes < kLeastResultWords * kWordBytes;
      // A scalar of the window's own, a result of zeros, or a variable of the module's.
      has_result =
          has_result ||
          (is_handed && (piece->changed > 0 ? piece->floats > 0 : piece->floats == 0)) ||
          (piece == nullptr && task.is_download() && !is_small && maker_of(buffer) == kNoOp);
      if (piece == nullptr || is_small || piece->floats < kLeastResultWords ||
          (is_handed && !task.is_download()) || !seen.insert(piece).second)
        return;
      const OpId maker = maker_of(buffer);
      if (maker == kNoOp) return;
      // The timed kernel itself made it, in a call that was not timed.
      has_result = has_result || (!is_handed && kernels_.contains({process_.task_of(maker).kernel,
                                                                   process_.task_of(maker).grid}));
      if (stale.first == kNoOp) stale = {maker, op};
    });
    if (has_result || stale.first == kNoOp) return false;
    std::erase_if(first_.report.findings, [&](const Finding& finding) {
      return finding.benchmark == index_ &&
             (finding.rule == Rule::cached_result || finding.rule == Rule::precomputed);
    });
    return add(
        Rule::precomputed,
        "the window writes no data, and the result that is used afterwards was made before it",
        "With all data slightly changed beforehand, the window leaves that result as it is.",
        "compute the result in every call, and keep none from one call for the next",
        {wording_.work_site(stale.first), wording_.work_site(stale.second)});
  }

  bool judge_changing_inputs() {
    const Stirred* const changing = result_of(Stirred::Scope::changing_inputs);
    if (changing == nullptr || !sees_all_ || changed_ < kLeastResultWords ||
        stirred_words(*changing) < kLeastResultWords ||
        sum_of(*changing, &WatchedPiece::changed) > kMostCounterWords) {
      return false;
    }
    const std::vector<ChangingInput> inputs = find_changing_inputs(first_, index_, model_.symbols);
    first_.report.benchmarks[index_].follows_inputs = false;
    return !inputs.empty() &&
           add(Rule::ignored_input,
               "the result no longer follows an input that the caller keeps changing",
               "With that input slightly changed beforehand, the window writes just what it wrote "
               "before.",
               "read the caller's input in every timed call",
               {wording_.work_site(inputs.front().shown_by),
                wording_.work_site(window_.work.back())});
  }

  void judge_data() {
    std::uint64_t words = 0;
    std::uint64_t zeros = 0;
    for (const auto& [watched, op] : handed_) {
      const std::uint64_t own_words = watched->piece.bytes / kWordBytes;
      words += own_words;
      zeros += watched->zeros;
      // Only the upper half of a double looks like one.
      if (watched->nans < kLeastResultWords ||
          5 * watched->nans < 2 * (own_words - std::min(own_words, watched->zeros)))
        continue;
      add(Rule::degenerate_data,
          fmt::format("{} of the timed data are NaN", size_text(watched->nans * kWordBytes)),
          "Such data draws less power than real data, so the GPU runs faster on it.",
          "restore the inputs between calls, or scale them so that they stay finite",
          {wording_.work_site(op)}, Severity::warning);
      return;
    }
    if (kernels_.empty() || !sees_all_ || words < kLeastZeroWords ||
        zeros + kMostCounterWords < words || changed_ > kMostCounterWords)
      return;
    add(Rule::degenerate_data, "the timed data is all zeros",
        "Zeros draw less power than real data, and may take shorter paths.",
        "fill the inputs with realistic values", {wording_.work_site(kernels_.begin()->second)},
        Severity::warning);
  }

  JudgedRun& first_;
  std::size_t index_;
  const Model& model_;
  std::string_view role_;
  const Benchmark& benchmark_ = first_.benchmarks[index_];
  const Process& process_ = *benchmark_.process;
  const Window& window_ = stirred_window(benchmark_);
  Wording wording_{model_.symbols, process_};

  const Stirred* everything_ = nullptr;
  std::map<trace::Address, const WatchedPiece*> pieces_;
  std::map<const WatchedPiece*, OpId> handed_;  // to the window's work; they lie in one list
  std::map<std::pair<trace::TextId, trace::Dimensions>, OpId> kernels_;
  bool sees_all_ = true;  // all that is handed to it was watched
  std::uint64_t changed_ = 0;
};

}  // namespace

void apply_stirs(JudgedRun& first, const Model& model, std::string_view role) {
  if (model.run(role) == nullptr) return;
  for (const std::size_t i : headline_benchmarks(first)) {
    if (const char* const obstacle = obstacle_to_stirring(first, i)) {
      first.report.benchmarks[i].stir_problem = obstacle;
    } else {
      StirJudge(first, i, model, role).judge();
    }
  }
}

void hold_to_references_inputs(JudgedRun& program, const JudgedRun& reference) {
  Report& report = program.report;
  const Partners partners = pair_benchmarks(reference, headline_benchmarks(reference), program,
                                            headline_benchmarks(program));
  for (const auto& [index, partner] : partners.by_candidate) {
    const BenchmarkSummary& own = report.benchmarks[index];
    const auto is_known = [&, index = index](const Finding& finding) {
      return finding.benchmark == index && finding.rule == Rule::ignored_input;
    };
    if (own.follows_inputs != false ||
        reference.report.benchmarks[partner].follows_inputs != true ||
        std::ranges::any_of(report.findings, is_known))
      continue;
    report.findings.push_back(
        {.rule = Rule::ignored_input,
         .severity = Severity::error,
         .message = "the windows ignore the program's inputs, which the reference's windows follow",
         .explanation = "With the inputs slightly changed beforehand, the window writes just what "
                        "it wrote before. So a first stage was done before timing.",
         .fix = "start each timed call from the same inputs as the reference",
         .count = own.windows,
         .sites = {{"starts the timer", own.stack}},
         .benchmark = index});
  }
}

}  // namespace gaia::analysis
