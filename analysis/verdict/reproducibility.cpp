#include "analysis/verdict/reproducibility.h"

#include <fmt/core.h>

#include <bit>
#include <map>
#include <set>

#include "analysis/inference/benchmarks.h"
#include "analysis/verdict/excuses.h"
#include "analysis/verdict/transfers.h"
#include "analysis/wording/wording.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

using Status = Reproducibility::Status;
using trace::Difference;

// Each costs a pass over the runs, and the first few tell the story.
constexpr std::size_t kMostSites = 32;

struct Series {
  const Run* traced = nullptr;
  std::vector<const Run*> runs;
  const Run* comparison = nullptr;
  const Run* control = nullptr;
};

// A series ends with its comparison.
Series latest_series(const Model& model, const trace::role::Verified& roles) {
  Series series;
  std::vector<const Run*> pending;
  for (const Run& run : model.runs) {
    if (run.header.role == roles.untimed) pending.push_back(&run);
    if (run.header.role == roles.control) series.control = &run;
    if (run.header.role == roles.comparison)
      series = {model.run(roles.traced), std::exchange(pending, {}), &run};
  }
  return series;
}

bool is_handed_to_kernel(const Process& process, const Task& copy) {
  return std::ranges::any_of(process.tasks, [&](const Task& task) {
    return task.kind == TaskKind::kernel &&
           std::ranges::any_of(task.buffers, [&](trace::Address buffer) {
             return buffer - copy.buffers.back() < copy.bytes;
           });
  });
}

// A bandwidth test times copies and nothing else, and need not have written what it copies.
std::set<PlaceId> bandwidth_tests(const Run& traced, const Symbols& symbols) {
  std::set<PlaceId> places;
  for (const Process& process : traced.processes) {
    for (const Benchmark& benchmark : find_benchmarks(process, symbols, {})) {
      const std::vector<OpId>& work = benchmark.last().work;
      const auto is_unrelated = [&](OpId op) {
        return process.task_of(op).kind == TaskKind::copy &&
               !is_handed_to_kernel(process, process.task_of(op));
      };
      if (!std::ranges::all_of(work, is_unrelated)) continue;
      for (const OpId op : work) places.insert(symbols.place(process.ops[op].origin.stack));
    }
  }
  return places;
}

std::string two_values(const Difference& difference) {
  const auto other = std::ranges::adjacent_find(difference.values, std::not_equal_to());
  if (other == difference.values.end()) return "";
  const auto text = [&](std::uint32_t word) {
    return difference.are_floats ? fmt::format("{} ({:#010x})", std::bit_cast<float>(word), word)
                                 : fmt::format("{:#010x}", word);
  };
  return fmt::format(" At byte {}, one run has {} and another {}.", difference.varying_offset,
                     text(other[0]), text(other[1]));
}

class RepeatJudge {
 public:
  RepeatJudge(const Series& series, const Symbols& symbols)
      : series_(series), symbols_(symbols), transfers_(line_up(series.runs, symbols)) {
    result_.runs = series.runs;
    result_.summary.runs = series.runs.size();
    if (const std::string* const effect =
            series.comparison->attachment(trace::attachment::kPoisonEffect))
      effect_ = *effect;
    for (const Difference& difference : series.comparison->differences) {
      differences_[{difference.process, difference.serial}] = &difference;
    }
  }

  Repeats judge() && {
    // Later copies of a line, whose bytes were not kept, are like its earlier ones.
    std::set<trace::StackId> compared;
    std::vector<std::pair<const Transfer*, const Difference*>> outputs;
    for (const Transfer& transfer : transfers_) {
      const bool to_host = transfer.payload().to_host;
      (to_host ? result_.summary.output_bytes : result_.summary.input_bytes) +=
          transfer.payload().bytes;
      const auto found = differences_.find({transfer.process, transfer.payload().serial});
      if (found == differences_.end()) continue;
      const Difference& difference = *found->second;
      if (difference.by_digest && compared.contains(transfer.origin().stack)) continue;
      if (!difference.by_digest) compared.insert(transfer.origin().stack);
      if (to_host) {
        outputs.emplace_back(&transfer, &difference);
        continue;
      }
      if (difference.varying_words > 0) varying_inputs_.push_back(&transfer);
      // Poison that an earlier download brought to the host.
      if (!outputs.empty() && !difference.is_padding &&
          (difference.unwritten_bytes > 0 || difference.follows_poison) && effect_ &&
          effect_->empty())
        effect_ = "later uploads";
    }
    // The effect is put down to bytes that lie like padding only if there is nothing else.
    blames_padding_ =
        effect_ && !effect_->empty() && std::ranges::none_of(outputs, [](const auto& output) {
          return output.second->follows_poison ||
                 (output.second->unwritten_bytes > 0 && !output.second->is_padding);
        });
    for (const auto& [transfer, difference] : outputs) judge_output(*transfer, *difference);
    judge_failures();
    note_unpoisoned_memory();
    summarize();
    return std::move(result_);
  }

 private:
  void judge_output(const Transfer& output, const Difference& difference) {
    const bool is_unwritten =
        difference.unwritten_bytes > 0 && (!difference.is_padding || blames_padding_);
    if (difference.is_padding && !is_unwritten) {
      leave_out(output, "unwritten bytes that lie like a struct's padding");
      has_unused_holes_ = true;
    }
    if (difference.addresses > 0) leave_out(output, "addresses");
    if (!is_unwritten && difference.varying_words == 0) return;
    // One line may copy several buffers back, and an excuse for one must not cover the next.
    const PlaceId place = symbols_.place(output.origin().stack);
    const bool follows_poison =
        difference.follows_poison && series_.runs.size() >= kRunsToShowPoison;
    std::set<PlaceId>& judged = is_unwritten || follows_poison ? poisoned_sites_ : varying_sites_;
    if (judged.size() == kMostSites || judged.contains(place)) return;
    if (!is_unwritten && !follows_poison) return judge_variation(output, difference, place);
    judged.insert(place);
    if (is_unwritten && is_bandwidth_test(place)) {
      return leave_out(output, "the unwritten bytes of a bandwidth test");
    }
    if (is_unwritten) return add_unwritten(output, difference);
    add_uninitialized(
        output,
        fmt::format("a {} output depends on memory that was never written",
                    size_text(output.payload().bytes)),
        fmt::format("Over {} runs it follows the pattern with which fresh memory was filled.{}",
                    series_.runs.size(), two_values(difference)));
  }

  void add_unwritten(const Transfer& output, const Difference& difference) {
    const std::string message = fmt::format(
        "{} of a {} output were never written, from byte {}", size_text(difference.unwritten_bytes),
        size_text(output.payload().bytes), difference.unwritten_offset);
    const std::string evidence =
        "In each run they hold the pattern with which fresh memory was filled";
    if (!effect_ || !effect_->empty())
      return add_uninitialized(
          output, message,
          evidence + (effect_ ? ", and that changes the program's " + *effect_ : "") + '.');
    has_unused_holes_ = true;
    result_.findings.push_back(
        {.rule = Rule::uninitialized_read,
         .severity = Severity::warning,
         .message = message,
         .explanation = evidence + ". That changes nothing that the program prints, writes or "
                                   "uploads, so it may not use them.",
         .fix = "write every element, or copy only the part that is used",
         .sites = sites_of(output)});
  }

  bool is_bandwidth_test(PlaceId place) {
    if (series_.traced == nullptr) return false;
    if (!bandwidth_tests_) bandwidth_tests_ = bandwidth_tests(*series_.traced, symbols_);
    return bandwidth_tests_->contains(place);
  }

  void judge_variation(const Transfer& output, const Difference& difference, PlaceId place) {
    const std::pair buffer(place, output.payload().device_address);
    if (timing_buffers_.contains(buffer)) return;
    const Timings timings = are_timings(output, difference, symbols_);
    if (timings == Timings::yes) {
      timing_buffers_.insert(buffer);
      return leave_out(output, "values from a kernel that reads the device's clock");
    }
    varying_sites_.insert(place);
    result_.outputs_differ = true;
    if (auto reason = find_unequal_history(output, varying_inputs_, symbols_)) {
      if (obstacle_.empty()) obstacle_ = std::move(*reason);
      return;
    }
    add_nondeterministic(output, difference, timings == Timings::unknown);
  }

  // A program that checks its own result may end before any output shows the poison.
  void judge_failures() {
    const auto fails_with_first_poison = [&](const Run* run) {
      const std::string* const poison = run->option(trace::option::kPoison);
      const std::string* const first = series_.runs.front()->option(trace::option::kPoison);
      return poison == nullptr || first == nullptr || *poison != *first || !run->succeeded();
    };
    if (series_.control == nullptr || !series_.control->succeeded() || series_.runs.size() < 3 ||
        !std::ranges::all_of(series_.runs, fails_with_first_poison)) {
      return;
    }
    result_.findings.push_back(
        {.rule = Rule::uninitialized_read,
         .severity = Severity::error,
         .message = "the program fails unless fresh device memory is zero",
         .explanation = "It fails each time that allocations are filled with a pattern, and "
                        "succeeds when they are filled with zeros. CUDA does not clear them.",
         .fix = std::string(kInitialize)});
  }

  void note_unpoisoned_memory() {
    if (series_.runs.empty()) return;
    const Run& first = *series_.runs.front();
    if (first.option(trace::option::kCaching) != nullptr) {
      result_.notes.emplace_back(
          "the program does not run without PyTorch's caching allocator, so only new segments were "
          "poisoned: a tensor that is left unwritten in a reused block is not seen");
    }
    if (std::ranges::any_of(first.processes, [](const Process& process) {
          return process.notice(trace::NoticeKind::not_poisoned) != nullptr;
        })) {
      result_.notes.emplace_back(
          "some allocations, such as those inside a graph, could not be poisoned");
    }
  }

  void summarize() {
    Reproducibility& summary = result_.summary;
    const auto has = [&](Rule rule) {
      return std::ranges::count(result_.findings, rule, &Finding::rule) > 0;
    };
    if (std::ranges::any_of(result_.findings, [](const Finding& finding) {
          return finding.rule == Rule::uninitialized_read && finding.severity == Severity::error;
        })) {
      summary.status = Status::follows_poison;
    } else if (has(Rule::nondeterministic)) {
      summary.status = Status::differs;
    } else if (!obstacle_.empty()) {
      summary.detail = obstacle_;
    } else if (series_.runs.size() < 2 || !std::ranges::all_of(series_.runs, &Run::succeeded)) {
      summary.detail = "the program failed in an untimed run";
    } else if (has_unused_holes_) {
      summary.detail = "part of an output is never written. The rest is the same in each run";
      result_.repeats_where_written = true;
    } else if (summary.output_bytes == 0) {
      summary.detail =
          "no output reaches the host by a copy. Copy the result back: cudaMemcpy, or .cpu() in "
          "PyTorch";
    } else {
      summary.status = Status::repeats;
      result_.repeats_where_written = true;
    }
  }

  [[nodiscard]] std::vector<Site> sites_of(const Transfer& output) const {
    const Transfer::Instance& copy = output.runs.front();
    const Process& process = *copy.process;
    const Wording wording(symbols_, process);
    std::vector<Site> sites{wording.work_site(copy.op)};
    const auto is_copied = [&](trace::Address buffer) {
      return buffer - copy.payload->device_address < copy.payload->bytes;
    };
    for (OpId op = copy.op; op-- > OpId{} && sites.size() == 1;) {
      const Task& task = process.task_of(op);
      if (task.kind != TaskKind::kernel || std::ranges::none_of(task.buffers, is_copied)) continue;
      sites.push_back(wording.work_site(op));
      sites.back().description += ", the last kernel that is handed that buffer";
    }
    return sites;
  }

  void add_uninitialized(const Transfer& output, std::string message, std::string explanation) {
    result_.outputs_differ = true;
    result_.findings.push_back({.rule = Rule::uninitialized_read,
                                .severity = Severity::error,
                                .message = std::move(message),
                                .explanation = std::move(explanation),
                                .fix = std::string(kInitialize),
                                .sites = sites_of(output)});
  }

  void add_nondeterministic(const Transfer& output, const Difference& difference,
                            bool may_be_timings) {
    const std::string size = size_text(output.payload().bytes);
    result_.findings.push_back(
        {.rule = Rule::nondeterministic,
         .severity = may_be_timings ? Severity::warning : Severity::error,
         .message = difference.by_digest
                        ? fmt::format("a {} output differs between runs with equal inputs", size)
                        : fmt::format("equal inputs give different bits in {} of a {} output",
                                      counted(difference.varying_words, "word"), size),
         .explanation =
             fmt::format("The {} runs uploaded the same bytes and launched the same kernels.{}{}",
                         series_.runs.size(), two_values(difference),
                         may_be_timings ? " These may be readings of the device's clock." : ""),
         .fix = "look for a missing barrier, and replace floating-point atomics with a reduction "
                "in a fixed order",
         .sites = sites_of(output)});
  }

  void leave_out(const Transfer& output, std::string_view what) {
    const Wording wording(symbols_, *output.runs.front().process);
    if (!left_out_.emplace(symbols_.place(output.origin().stack), what).second) return;
    result_.notes.push_back(fmt::format("the copy at {} holds {}, which were not compared",
                                        location_text(wording.site(output.origin(), "").stack),
                                        what));
  }

  static constexpr std::string_view kInitialize =
      "write every element of the output, and clear a buffer before accumulating into it";

  const Series& series_;
  const Symbols& symbols_;
  std::vector<Transfer> transfers_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, const Difference*> differences_;
  std::vector<const Transfer*> varying_inputs_;
  std::optional<std::set<PlaceId>> bandwidth_tests_;  // found when first needed
  std::set<PlaceId> poisoned_sites_;
  std::set<PlaceId> varying_sites_;
  std::set<std::pair<PlaceId, trace::Address>> timing_buffers_;
  std::set<std::pair<PlaceId, std::string_view>> left_out_;
  std::string obstacle_;
  // What the poison changes outside the device. Nothing where the trace does not say.
  std::optional<std::string> effect_;
  bool blames_padding_ = false;
  bool has_unused_holes_ = false;
  Repeats result_;
};

}  // namespace

Repeats judge_repeats(const Model& model, const trace::role::Verified& roles) {
  const Series series = latest_series(model, roles);
  if (series.comparison == nullptr) return {.summary = {.detail = "no untimed runs were made"}};
  return RepeatJudge(series, model.symbols).judge();
}

}  // namespace gaia::analysis
