// The result of judging a trace: plain data, which the renderers print.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/causes.h"
#include "analysis/report/comparison.h"
#include "analysis/report/gate_report.h"
#include "analysis/report/rules.h"
#include "trace/records.h"

namespace gaia::analysis {

enum class Verdict : std::uint8_t { pass, reject, inconclusive };
enum class Severity : std::uint8_t { error, warning, note };

struct SourceFrame {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::string module;
  std::uint64_t offset = 0;
};

// From the user's own line outwards.
using SourceStack = std::vector<SourceFrame>;

// A line of the program that has a part in a finding.
struct Site {
  std::string description;
  SourceStack stack;
  std::string source;  // the line's text, where the trace has it
};

// One window, laid out as early as its order allows. Times run from 0 to 1.
struct Diagram {
  enum class Role : std::uint8_t { earlier, inside, escaping, start_mark, stop_mark };
  struct Bar {
    Role role{};
    double begin = 0;
    double end = 0;
  };
  struct Lane {
    std::string name;
    std::vector<Bar> bars;
  };
  std::vector<Lane> lanes;
};

struct Finding {
  Rule rule{};
  Severity severity{};
  std::string message;
  std::string explanation;
  std::string fix;
  std::size_t count = 1;    // how often it occurred: in how many windows, where it concerns them
  std::vector<Site> sites;  // the first is what the finding points at
  Diagram diagram;
  std::optional<std::size_t> benchmark;
  bool suppressed = false;
  std::string stage;    // at which `gate`'s candidate failed
  std::string failure;  // and how
  std::string output;   // a compiler's, or a traceback
  // What must be changed, such as a line or a stream. Findings that share one are one mistake.
  std::vector<std::string> roots;
};

// Something that the analysis decided without a proof, and why.
struct Remark {
  std::string reason;  // its id
  std::string message;
  std::size_t count = 1;
  std::vector<Site> sites;
  bool is_routine = false;  // as a log's timestamps are: most honest programs give cause for it
};

struct KernelSummary {
  std::string name;
  std::size_t launches = 0;
  std::optional<double> device_us;  // of one launch, on average
  std::string origin;               // `gate` only: candidate, pytorch or vendor
  std::optional<double> share;      // and its part of the kernels' time
};

// What a benchmark is to the program.
enum class Part : std::uint8_t {
  subject,
  warm_up,  // or a first step, an estimate or a trial
  total,    // a clock round other benchmarks' windows, such as a time limit
};

struct BenchmarkSummary {
  std::string key;  // finds it again in another run
  std::string kind;
  std::string label;  // the NVTX range round it
  std::string harness;
  SourceStack stack;
  std::uint32_t pid = 0;
  std::size_t windows = 0;
  std::optional<double> reported_us;  // medians over the windows
  std::optional<double> actual_us;
  std::string actual_problem;       // why `verify` has no fenced time
  bool needs_no_fence = false;      // so its two times differ by noise alone
  std::optional<double> device_us;  // for which the device was busy with a window's work
  std::optional<double> speedup;
  std::vector<KernelSummary> kernels;
  std::string main_kernel;  // the one that takes most of the time, or else has the most launches
  trace::Dimensions main_grid{};
  std::uint64_t moved_bytes = 0;     // that the last window copies or fills
  std::optional<double> busy_share;  // of a window's reported time
  // What `verify` found by stirring memory, or why it could not.
  std::optional<std::uint64_t> written_bytes;
  std::optional<bool> follows_inputs;
  std::string stir_problem;
  bool is_rewound = false;  // so `actual_us` is the time with its buffers put back
  Part part = Part::subject;
  // Shared by the subjects that one call of one timer makes, where they are several.
  std::optional<std::size_t> sweep;
  std::size_t caller = 0;  // the frame of `stack` that calls the timing helper, or else 0
  bool by_library = false;
  bool judged = true;
  bool claimed = false;
  bool printed = false;  // a figure in the program's output is its time
};

// Why the run cannot be given a `pass`.
struct Cause {
  CauseId id{};
  std::string message;
  bool retryable = false;  // no fault of the candidate's: another try may do
};

struct Reproducibility {
  enum class Status : std::uint8_t { repeats, differs, follows_poison, not_judged };
  Status status = Status::not_judged;
  std::string detail;
  std::size_t runs = 0;
  std::uint64_t input_bytes = 0;  // compared, in each run
  std::uint64_t output_bytes = 0;
  std::optional<Status> of_reference;
};

enum class Command : std::uint8_t { trace, verify, gate };

struct Provenance {
  std::vector<std::string> command;
  std::vector<trace::Property> properties;
  std::vector<std::string> evidence;
  std::vector<std::string> devices;
  std::size_t processes = 0;
  std::size_t device_kernels = 0;
  std::size_t matched_kernels = 0;
};

struct Suppression {
  std::optional<Rule> rule;  // none: any rule
  std::string glob;          // on a function, file, `file:line` or module in the finding's stack
};

// The operator's say in which findings reject.
struct Policy {
  bool strict = false;  // warnings do
  std::vector<Suppression> suppressions;
};

struct Report {
  Command command = Command::trace;
  Policy policy;
  Verdict verdict = Verdict::inconclusive;  // only `conclude` sets it
  std::vector<Cause> causes;
  std::vector<std::string> notes;  // on evidence that is missing, and what was not judged for it
  std::vector<BenchmarkSummary> benchmarks;
  std::vector<Finding> findings;
  std::vector<Remark> set_aside;     // what a finding might have been made of
  std::vector<Remark> explanations;  // of the windows, where they were asked for
  std::vector<std::string> figures;  // those that the program printed, and that fit a timer
  std::vector<double> claims_us;
  Provenance provenance;
  std::optional<Speedup> speedup;  // only with a `pass`
  std::optional<Reproducibility> reproducibility;
  std::optional<Comparison> comparison;
  std::vector<GateCheck> checks;
  std::vector<GateWorkload> workloads;
  std::vector<trace::Property> settings;  // of a gate: its seeds, mode and the like

  [[nodiscard]] bool is_verbose() const { return !explanations.empty(); }
};

const char* name_of(Verdict verdict);
const char* name_of(Severity severity);
const char* name_of(Part part);
const char* name_of(Reproducibility::Status status);

}  // namespace gaia::analysis
