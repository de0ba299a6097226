#include "analysis/verdict/comparing/kinship.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/inference/code_roles.h"
#include "analysis/model/live_memory.h"
#include "analysis/report/formats.h"
#include "trace/modules.h"

namespace gaia::analysis {
namespace {

// Counters and scalar results have the same size in any problem.
constexpr std::uint64_t kLeastTellingBytes = 4096;

using NameSet = std::set<std::string>;

template <class T>
bool overlap(const std::set<T>& one, const std::set<T>& other) {
  return std::ranges::any_of(one, [&](const T& item) { return other.contains(item); });
}

// These say who made a kernel or how, and not what it computes.
constexpr std::array kIdleWords{"ampere",  "basic",  "cuda",  "cudnn",    "cupy",   "custom",
                                "cutlass", "fast",   "fused", "implicit", "input",  "kernel",
                                "loop",    "naive",  "nvjet", "shared",   "simple", "tiled",
                                "triton",  "turing", "volta"};

// "sgemm" of `sgemm_naive` or `sgemmTiled`. Nothing in a namespace, which tends to be a library's.
std::string subject_of(const std::string& kernel) {
  constexpr std::size_t kLeastLetters = 4;
  std::string word = kernel.substr(0, kernel.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1));
  const bool tells = word.size() >= kLeastLetters && kernel.find("::") == std::string::npos &&
                     std::ranges::count(kIdleWords, word) == 0;
  return tells ? word : "";
}

bool has_word(const std::string& kernel, const std::string& word) {
  return subject_of(kernel) == word ||
         ('_' + kernel + '_').find('_' + word + '_') != std::string::npos;
}

// Whether a rewrite has kept the subject of a main kernel's name.
bool name_subject_of(const NameSet& kernels, const NameSet& others) {
  return std::ranges::any_of(others, [&](const std::string& other) {
    const std::string subject = subject_of(other);
    return !subject.empty() && std::ranges::any_of(kernels, [&](const std::string& kernel) {
      return !subject_of(kernel).empty() && has_word(kernel, subject);
    });
  });
}

// What a run's benchmarks are known by. Files have no folders, since two checkouts may be compared.
struct Traits {
  NameSet sources;
  NameSet binaries;
  NameSet labels;
  NameSet main_kernels;
  NameSet main_names;  // without their parameters
  NameSet kernels;

  explicit Traits(const Contender& contender) {
    const Symbols& symbols = contender.symbols;
    const CodeRoles roles(symbols);
    for (const std::size_t i : contender.benchmarks) {
      const auto frames = roles.from_user(contender.run.benchmarks[i].first().start.stack);
      for (const trace::Frame& frame : frames) {
        if (&frame != &frames.front() && !roles.is_user(frame)) continue;
        if (frame.line != 0) sources.emplace(trace::file_name(symbols.text(frame.file)));
        if (frame.kind != trace::FrameKind::python)
          binaries.emplace(trace::file_name(symbols.text(frame.module)));
      }
      const BenchmarkSummary& summary = contender.run.report.benchmarks[i];
      if (!summary.label.empty()) labels.insert(summary.label);
      main_names.insert(summary.main_kernel);
      add_kernels(summary.kernels);
    }
  }

  [[nodiscard]] const NameSet& files() const { return sources.empty() ? binaries : sources; }

 private:
  // By their whole names: a framework's kernels differ only in their template arguments.
  void add_kernels(const std::vector<KernelSummary>& list) {
    const auto main = std::ranges::max_element(list, {}, [](const KernelSummary& kernel) {
      return kernel.device_us.value_or(1) * static_cast<double>(kernel.launches);
    });
    if (main != list.end() && !main->name.empty()) main_kernels.insert(main->name);
    for (const KernelSummary& kernel : list) kernels.insert(kernel.name);
  }
};

std::string reference_digest(const Provenance& gate) {
  return gate.command.size() > 1 ? trace::property_of(gate.properties, "sha256:" + gate.command[1])
                                 : "";
}

std::optional<std::string> find_other_gate(const Report& baseline, const Report& candidate) {
  if (baseline.command != candidate.command) return "only one of the two traces is a gate's";
  if (reference_digest(baseline.provenance) != reference_digest(candidate.provenance))
    return "the two gates had different references";
  for (const char* const key : {"precision", "mode", "passes"}) {
    if (trace::property_of(baseline.settings, key) != trace::property_of(candidate.settings, key))
      return fmt::format("the two gates differ in their setting '{}'", key);
  }
  const auto timed_sizes = [](const Report& report) {
    std::multiset<std::string> sizes;
    for (const GateWorkload& workload : report.workloads) {
      if (workload.speedup && !workload.name.empty()) sizes.insert(workload.description);
    }
    return sizes;
  };
  if (timed_sizes(baseline) != timed_sizes(candidate))
    return "the two gates timed different workloads";
  return std::nullopt;
}

// Over all the benchmarks, since a framework's allocator hands the later ones whatever is free.
std::set<std::uint64_t> buffer_sizes(const Contender& contender) {
  std::set<std::uint64_t> sizes;
  for (const std::size_t i : contender.benchmarks) {
    const Benchmark& benchmark = contender.run.benchmarks[i];
    const Process& process = *benchmark.process;
    const Window& window = benchmark.last();
    const LiveMemory memory(process, window.stop.entry);
    for (const OpId op : window.work) {
      for (const TaskId leaf : process.leaves_of(op)) {
        for (const trace::Address address : device_buffers(process.tasks[leaf])) {
          if (const std::optional<trace::Piece> piece = memory.rest_from(address))
            sizes.insert(process.allocations.at(piece->allocation).bytes);
        }
      }
    }
  }
  sizes.erase(sizes.begin(), sizes.lower_bound(kLeastTellingBytes));
  return sizes;
}

}  // namespace

std::optional<std::string> find_other_program(const Contender& baseline,
                                              const Contender& candidate) {
  if (baseline.run.report.command == Command::gate || candidate.run.report.command == Command::gate)
    return find_other_gate(baseline.run.report, candidate.run.report);
  const Traits theirs(baseline);
  const Traits ours(candidate);
  const bool has_same_files = theirs.sources.empty() || ours.sources.empty()
                                  ? !ours.binaries.empty() && theirs.binaries == ours.binaries
                                  : theirs.sources == ours.sources;
  if (has_same_files || overlap(theirs.labels, ours.labels) ||
      overlap(theirs.main_kernels, ours.kernels) || overlap(ours.main_kernels, theirs.kernels) ||
      name_subject_of(theirs.main_names, ours.main_names) ||
      name_subject_of(ours.main_names, theirs.main_names))
    return std::nullopt;
  return fmt::format(
      "the baseline is timed in {} and the candidate in {}, and they share no main kernel and no "
      "NVTX label",
      fmt::join(theirs.files(), ", "), fmt::join(ours.files(), ", "));
}

std::optional<std::string> find_other_sizes(const Contender& baseline, const Contender& candidate) {
  if (candidate.run.report.command == Command::gate) return std::nullopt;
  const std::set<std::uint64_t> theirs = buffer_sizes(baseline);
  const std::set<std::uint64_t> ours = buffer_sizes(candidate);
  if (theirs.empty() || ours.empty() || overlap(theirs, ours)) return std::nullopt;
  return fmt::format("the two work on no buffer of the same size: the largest are {} and {}",
                     size_text(*theirs.rbegin()), size_text(*ours.rbegin()));
}

}  // namespace gaia::analysis
