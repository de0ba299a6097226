#include "tests/unit/trace_builder.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/lowering/model_builder.h"
#include "cli/commands/figure_reader.h"

namespace gaia::test {
namespace {

constexpr std::uint64_t kBufferBytes = 1 << 20;
constexpr trace::Address kHostOffset = trace::Address{1} << 40;

analysis::Model model_from(std::vector<trace::Record> records) {
  analysis::ModelBuilder builder;
  for (trace::Record& record : records) builder.add(std::move(record));
  return std::move(builder).finish();
}

}  // namespace

TraceBuilder::TraceBuilder(const std::string& file, BuildStyle style) : style_(std::move(style)) {
  add(trace::RunBegin{.role = "trace", .command = {"bench"}});
  frames_.push_back(frame("main", file));
  files_.push_back(file);
  begin_process();
}

void TraceBuilder::next_run(const std::string& role) {
  records_ = records();
  printed_.clear();
  add(trace::RunBegin{.role = role, .command = {"bench"}});
  begin_process();
}

void TraceBuilder::next_process(std::uint32_t pid, std::uint32_t parent_pid) {
  add(trace::Notice{trace::NoticeKind::exited});
  add(trace::ProcessEnd{});
  begin_process(pid, parent_pid);
}

void TraceBuilder::begin_process(std::uint32_t pid, std::uint32_t parent_pid) {
  printed_.emplace_back();
  add(trace::ProcessBegin{.pid = pid, .parent_pid = parent_pid, .command = {"bench"}});
  add(trace::Notice{trace::NoticeKind::driver_started, 13000});
  add(trace::Thread{.id = thread_});
  call(trace::ContextCreate{kPrimaryContext});
}

trace::TextId TraceBuilder::text(const std::string& value) {
  const auto [slot, is_new] =
      texts_.try_emplace(value, static_cast<trace::TextId>(texts_.size() + 1));
  if (is_new) add(trace::Text{slot->second, value});
  return slot->second;
}

trace::Frame TraceBuilder::frame(const std::string& function, const std::string& file) {
  const bool python = file.ends_with(".py");
  if (style_.is_stripped && !python) {
    return {.module = text(style_.module),
            .function_offset = static_cast<std::uint64_t>(text(function)) << 20};
  }
  return {.kind = python ? trace::FrameKind::python : trace::FrameKind::native,
          .function = text(function),
          .file = text(file),
          .module = python ? trace::TextId::none : text(style_.module)};
}

void TraceBuilder::move_to(Line line) {
  trace::Frame& innermost = frames_.back();
  if (innermost.function == trace::TextId::none) {
    innermost.offset = innermost.function_offset + line.number;
  } else {
    innermost.line = line.number * (1 + style_.blank_lines);
  }
}

trace::StackId TraceBuilder::current_stack() {
  std::vector<std::uint64_t> key;
  for (const trace::Frame& each : frames_) {
    key.insert(key.end(), {static_cast<std::uint64_t>(each.function),
                           static_cast<std::uint64_t>(each.file), each.line, each.offset});
  }
  const auto [slot, is_new] =
      stacks_.try_emplace(key, static_cast<trace::StackId>(stacks_.size() + 1));
  if (is_new) add(trace::Stack{slot->second, {frames_.rbegin(), frames_.rend()}});
  return slot->second;
}

void TraceBuilder::call(trace::Action action, Line line) {
  move_to(line);
  last_line_ = frames_.back().line;
  const std::int64_t cpu_ns = cpu_ns_ - std::exchange(cpu_at_last_call_ns_, cpu_ns_);
  const trace::CallHeader header{.entry = next_,
                                 .span = 1,
                                 .time_ns = now_ns(),
                                 .cpu_ns = static_cast<std::uint64_t>(cpu_ns),
                                 .thread = thread_,
                                 .context = context_,
                                 .api = text("cuCall"),
                                 .stack = current_stack()};
  next_ += 2;
  last_call_ = records_.size();
  add(trace::Call{header, std::move(action)});
}

void TraceBuilder::inside(const std::string& function, const Body& body, const std::string& file,
                          Line line) {
  move_to(line);
  files_.push_back(file.empty() ? files_.back() : file);
  frames_.push_back(frame(function, files_.back()));
  body();
  frames_.pop_back();
  files_.pop_back();
}

std::uint32_t TraceBuilder::start_thread(Line line) {
  const Handle handle = new_handle();
  call(trace::ThreadSpawn{handle}, line);
  add(trace::Thread{.id = ++threads_, .handle = handle});
  return threads_;
}

trace::Handle TraceBuilder::side_stream(Line line) {
  const Handle stream = new_handle();
  call(trace::StreamCreate{.stream = stream, .non_blocking = true}, line);
  return stream;
}

trace::Handle TraceBuilder::blocking_stream(Line line) {
  const Handle stream = new_handle();
  call(trace::StreamCreate{stream}, line);
  return stream;
}

trace::Address TraceBuilder::buffer(Line line) {
  const trace::Address address = new_handle() * kBufferBytes;
  call(trace::Allocate{address, kBufferBytes}, line);
  return address;
}

void TraceBuilder::launch(Handle stream, const std::string& kernel,
                          std::vector<trace::Address> buffers, std::uint32_t blocks, Line line) {
  call(trace::Launch{.stream = stream,
                     .kernel = text(kernel),
                     .grid = {blocks, 1, 1},
                     .pointers = std::move(buffers)},
       line);
}

void TraceBuilder::upload(Handle stream, trace::Address to, Line line) {
  call(trace::Copy{.stream = stream,
                   .to = to,
                   .from = to + kHostOffset,
                   .bytes = kBufferBytes,
                   .from_memory = trace::Memory::pinned,
                   .async = true},
       line);
}

void TraceBuilder::download(Handle stream, trace::Address from, Line line) {
  call(trace::Copy{.stream = stream,
                   .to = from + kHostOffset,
                   .from = from,
                   .bytes = kBufferBytes,
                   .to_memory = trace::Memory::pageable},
       line);
}

trace::Handle TraceBuilder::record(Handle stream, Line line) {
  const Handle event = new_handle();
  call(trace::EventCreate{event}, line);
  call(trace::EventRecord{stream, event}, line);
  return event;
}

void TraceBuilder::wait(Handle stream, Handle event, Line line) {
  call(trace::EventWait{stream, event}, line);
}

void TraceBuilder::wait_stream(Handle waiter, Handle other, Line line) {
  wait(waiter, record(other, line), line);
}

void TraceBuilder::sync_stream(Handle stream, Line line) {
  call(trace::Synchronize{trace::ObjectKind::stream, stream}, line);
}

void TraceBuilder::sync_context(Line line) {
  call(trace::Synchronize{trace::ObjectKind::context, context_}, line);
}

void TraceBuilder::read_elapsed(Handle start, Handle stop, Line line) {
  call(trace::Synchronize{trace::ObjectKind::event, stop}, line);
  call(trace::ElapsedTime{start, stop, 0.125F}, line);
}

void TraceBuilder::measure(Handle stream, const Body& body, Line line) {
  const Body harness = [&] {
    const Handle start = record(stream);
    inside("candidate", body);
    const Handle stop = record(stream);
    read_elapsed(start, stop);
  };
  inside("measure", harness, "", line);
}

void TraceBuilder::sleep(double us) { added_ns_ += std::llround(us * 1000); }

void TraceBuilder::compute(double us) {
  sleep(us);
  cpu_ns_ += std::llround(us * 1000);
}

double TraceBuilder::read_clock(trace::Clock clock, Line line) {
  const std::int64_t reading_ns = kEpochNs + (clock == trace::Clock::cpu ? cpu_ns_ : now_ns());
  call(trace::ClockRead{clock, reading_ns - now_ns()}, line);
  return static_cast<double>(reading_ns) / 1000;
}

void TraceBuilder::print(const std::string& output) {
  cli::PrintedText& printed = printed_.back();
  printed.marks.push_back({printed.text.size(), next_});
  printed.text += output;
}

trace::Activity TraceBuilder::ran(const std::string& kernel, std::uint64_t duration_ns) {
  return {.correlation = ++activities_,
          .start_ns = now_ns(),
          .duration_ns = duration_ns,
          .timed = true,
          .kernel = text(kernel),
          .grid = {kBlocks, 1, 1}};
}

std::vector<trace::Record> TraceBuilder::records() const {
  std::vector<trace::Record> whole = records_;
  whole.emplace_back(trace::Notice{trace::NoticeKind::exited});
  whole.emplace_back(trace::ProcessEnd{});
  whole.emplace_back(trace::RunEnd{});
  if (std::ranges::all_of(printed_, &std::string::empty, &cli::PrintedText::text)) return whole;
  const analysis::Model bare = model_from(whole);
  for (std::uint32_t i = 0; i < printed_.size(); ++i) {
    for (trace::Figure figure :
         cli::figures_to_keep(bare.runs.back().processes.at(i), bare.symbols, printed_[i])) {
      figure.process = i;
      whole.emplace(whole.end() - 1, figure);
    }
  }
  return whole;
}

analysis::Model TraceBuilder::model() const { return model_from(records()); }

analysis::Report TraceBuilder::judge(const analysis::Options& options) const {
  const analysis::Model built = model();
  return analysis::judge_run(built.runs.front(), built.symbols, options).report;
}

std::string outcome(const analysis::Report& report) {
  std::string line = name_of(report.verdict);
  for (const analysis::Finding& finding : report.findings) {
    line += fmt::format(", {} {}", name_of(finding.severity), analysis::entry_of(finding.rule).id);
  }
  for (const analysis::Cause& cause : report.causes)
    line.append(", ").append(entry_of(cause.id).id);
  return line;
}

}  // namespace gaia::test
