#include "tests/unit/trace_builder.h"

#include <fmt/core.h>

#include "analysis/lowering/model_builder.h"

namespace gaia::test {
namespace {

constexpr std::uint64_t kBufferBytes = 1 << 20;

}  // namespace

TraceBuilder::TraceBuilder(const std::string& file) {
  add(trace::RunBegin{.role = "trace", .command = {"bench"}});
  frames_.push_back(frame("main", file));
  files_.push_back(file);
  begin_process();
}

void TraceBuilder::next_run(const std::string& role) {
  records_ = records();
  add(trace::RunBegin{.role = role, .command = {"bench"}});
  begin_process();
}

void TraceBuilder::next_process(std::uint32_t pid) {
  add(trace::Notice{trace::NoticeKind::exited});
  add(trace::ProcessEnd{});
  begin_process(pid);
}

void TraceBuilder::begin_process(std::uint32_t pid) {
  add(trace::ProcessBegin{.pid = pid, .parent_pid = 1, .command = {"bench"}});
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
  return {.kind = python ? trace::FrameKind::python : trace::FrameKind::native,
          .function = text(function),
          .file = text(file),
          .module = python ? trace::TextId::none : text("bench")};
}

void TraceBuilder::call(trace::Action action, Line line) {
  frames_.back().line = last_line_ = line.number;
  const auto stack = static_cast<trace::StackId>(++stacks_);
  add(trace::Stack{stack, {frames_.rbegin(), frames_.rend()}});
  const trace::CallHeader header{.entry = next_,
                                 .span = 1,
                                 .time_ns = now_ns(),
                                 .thread = thread_,
                                 .context = context_,
                                 .api = text("cuCall"),
                                 .stack = stack};
  next_ += 2;
  last_call_ = records_.size();
  add(trace::Call{header, std::move(action)});
}

void TraceBuilder::inside(const std::string& function, const Body& body, const std::string& file,
                          Line line) {
  frames_.back().line = line.number;
  files_.push_back(file.empty() ? files_.back() : file);
  frames_.push_back(frame(function, files_.back()));
  body();
  frames_.pop_back();
  files_.pop_back();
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
                   .from = to + (trace::Address{1} << 40),
                   .bytes = kBufferBytes,
                   .from_memory = trace::Memory::pinned,
                   .async = true},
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
  return whole;
}

analysis::Model TraceBuilder::model() const {
  analysis::ModelBuilder builder;
  for (trace::Record& record : records()) builder.add(std::move(record));
  return std::move(builder).finish();
}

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
