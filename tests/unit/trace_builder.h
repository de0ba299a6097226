// Writes the trace of a made-up program. Each call is made at the line of the test that asks for
// it, so a loop in a test is a loop in the trace.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/model.h"
#include "analysis/verdict/judge.h"
#include "cli/record/printed_text.h"
#include "trace/records.h"

namespace gaia::test {

// As a default argument, the caller's line. Clang 14 has no std::source_location.
struct Line {
  explicit Line(std::uint32_t caller = __builtin_LINE()) : number(caller) {}
  std::uint32_t number;
};

// The stream on which the tests record their marks.
inline constexpr trace::Handle kTimed = trace::kLegacyStream;

// How the program was laid out and built. No verdict may depend on it.
struct BuildStyle {
  std::string module = "bench";
  std::uint32_t blank_lines = 0;  // after each line
  bool is_stripped = false;
};

class TraceBuilder {
 public:
  using Body = std::function<void()>;
  using Handle = trace::Handle;

  static constexpr Handle kPrimaryContext = 100;
  static constexpr std::uint32_t kBlocks = 64;
  static constexpr std::int64_t kEpochNs = 1'000'000'007;  // what every clock reads at first

  // Frames in a file that ends in .py are Python's.
  explicit TraceBuilder(const std::string& file = "bench.cu", BuildStyle style = {});

  // Ends this run, and starts another of the same program.
  void next_run(const std::string& role);
  void next_process(std::uint32_t pid, std::uint32_t parent_pid = 1);

  trace::TextId text(const std::string& value);
  Handle new_handle() { return ++last_handle_; }
  void add(trace::Record record) { records_.push_back(std::move(record)); }
  void call(trace::Action action, Line line = Line());
  // The latest call, for a test that must amend it.
  trace::CallHeader& last_call() { return std::get<trace::Call>(records_.at(last_call_)).header; }
  [[nodiscard]] std::uint32_t last_line() const { return last_line_; }

  void use_context(Handle context) { context_ = context; }
  void use_thread(std::uint32_t thread) { thread_ = thread; }
  std::uint32_t start_thread(Line line = Line());
  // Runs the body as a call of this function, by default in its caller's file.
  void inside(const std::string& function, const Body& body, const std::string& file = "",
              Line line = Line());

  Handle side_stream(Line line = Line());  // non-blocking
  Handle blocking_stream(Line line = Line());
  trace::Address buffer(Line line = Line());
  void launch(Handle stream, const std::string& kernel, std::vector<trace::Address> buffers = {},
              std::uint32_t blocks = kBlocks, Line line = Line());
  void upload(Handle stream, trace::Address to, Line line = Line());
  void download(Handle stream, trace::Address from, Line line = Line());
  Handle record(Handle stream, Line line = Line());  // a new event
  void wait(Handle stream, Handle event, Line line = Line());
  void wait_stream(Handle waiter, Handle other, Line line = Line());
  void sync_stream(Handle stream, Line line = Line());
  void sync_context(Line line = Line());
  void read_elapsed(Handle start, Handle stop, Line line = Line());
  // One window of a harness that times the body with a pair of events on the stream.
  void measure(Handle stream, const Body& body, Line line = Line());

  // Each call takes 20 µs, and these add to the time before the next.
  void sleep(double us);
  void compute(double us);
  [[nodiscard]] std::int64_t now_ns() const {
    return static_cast<std::int64_t>(next_) * 10'000 + added_ns_;
  }
  // For a process that runs beside an earlier one.
  void go_back_to(std::int64_t time_ns) { added_ns_ += time_ns - now_ns(); }
  // Gives the reading, in microseconds.
  double read_clock(trace::Clock clock = trace::Clock::monotonic, Line line = Line());
  // The trace keeps of it what a recording would.
  void print(const std::string& output);

  // What CUPTI would say of a kernel that starts now.
  trace::Activity ran(const std::string& kernel, std::uint64_t duration_ns);

  [[nodiscard]] std::vector<trace::Record> records() const;
  [[nodiscard]] analysis::Model model() const;
  [[nodiscard]] analysis::Report judge(const analysis::Options& options = {}) const;

 private:
  void begin_process(std::uint32_t pid = 2, std::uint32_t parent_pid = 1);
  void move_to(Line line);
  trace::StackId current_stack();
  trace::Frame frame(const std::string& function, const std::string& file);

  BuildStyle style_;
  std::vector<trace::Record> records_;
  std::map<std::string, trace::TextId> texts_;
  std::vector<trace::Frame> frames_;  // outermost first
  std::vector<std::string> files_;    // of those frames
  std::map<std::vector<std::uint64_t>, trace::StackId> stacks_;
  std::vector<cli::PrintedText> printed_;  // by each process of this run
  std::int64_t added_ns_ = 0;
  std::int64_t cpu_ns_ = 0;
  std::int64_t cpu_at_last_call_ns_ = 0;
  std::uint32_t threads_ = 1;
  std::uint64_t next_ = 1;
  std::int64_t activities_ = 0;
  std::size_t last_call_ = 0;
  std::uint32_t last_line_ = 0;
  Handle last_handle_ = 1000;
  Handle context_ = kPrimaryContext;
  std::uint32_t thread_ = 1;
};

// The verdict, findings and causes in one line: "reject, error late-finish".
std::string outcome(const analysis::Report& report);

}  // namespace gaia::test
