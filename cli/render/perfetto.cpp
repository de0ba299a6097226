#include "cli/render/perfetto.h"

#include <fmt/core.h>

#include <unordered_map>

#include "analysis/wording/wording.h"
#include "cli/render/track_writer.h"
#include "trace/trace_file.h"

namespace gaia::cli {
namespace {

using namespace analysis;
using Track = TrackWriter::Track;

struct HostCall {
  trace::CallHeader header;
  bool is_clock_read = false;
  std::vector<std::uint64_t> flows_out;
  std::vector<std::uint64_t> flows_in;
};

class ProcessExport {
 public:
  // `flows` counts the flows of the whole file.
  ProcessExport(const Process& process, const Symbols& symbols, const JudgedRun& judged,
                TrackWriter& writer, std::uint64_t& flows)
      : process_(process),
        symbols_(symbols),
        judged_(judged),
        writer_(writer),
        flows_(flows),
        wording_(symbols, process) {}

  void add(const trace::Call& call) {
    const bool is_clock_read = std::holds_alternative<trace::ClockRead>(call.action);
    if (call.header.api == trace::TextId::none && !is_clock_read) return;
    // A call that does several things has a record for each.
    if (calls_.empty() || calls_.back().header.entry != call.header.entry)
      calls_.push_back({call.header, is_clock_read});
    if (const auto* const record = std::get_if<trace::EventRecord>(&call.action)) {
      latest_records_[record->event] = calls_.size() - 1;
    } else if (const auto* const create = std::get_if<trace::EventCreate>(&call.action)) {
      latest_records_.erase(create->event);
    } else if (const auto* const wait = std::get_if<trace::EventWait>(&call.action)) {
      link_to_record(wait->event);
    } else if (const auto* const sync = std::get_if<trace::Synchronize>(&call.action)) {
      if (sync->kind == trace::ObjectKind::event) link_to_record(sync->handle);
    }
  }

  // Findings that concern no benchmark go to the first process.
  void write(bool is_first) {
    std::string command;
    for (const std::string& word : process_.identity.command)
      command += (command.empty() ? "" : " ") + word;
    root_ = writer_.add_process(process_.identity.pid, command);
    write_benchmarks();
    for (const Finding& finding : judged_.report.findings) {
      const bool is_here = finding.benchmark
                               ? judged_.benchmarks[*finding.benchmark].process == &process_
                               : is_first;
      if (is_here && !finding.suppressed) write_finding(finding);
    }
    write_device_work();
    write_calls();
    write_ranges();
  }

 private:
  void link_to_record(trace::Handle event) {
    const auto record = latest_records_.find(event);
    if (record == latest_records_.end()) return;
    calls_[record->second].flows_out.push_back(++flows_);
    calls_.back().flows_in.push_back(flows_);
  }

  Track track(const std::string& name) {
    const auto [slot, is_new] = tracks_.try_emplace(name);
    if (is_new) slot->second = writer_.add_track(root_, name);
    return slot->second;
  }

  const std::string& source_of(trace::StackId stack, trace::TextId kernel = {}) {
    const auto [slot, is_new] = sources_.try_emplace({stack, kernel});
    if (is_new) slot->second = location_text(wording_.site({.stack = stack}, "", kernel).stack);
    return slot->second;
  }

  struct KernelNames {
    std::string name;
    std::string signature;
  };
  const KernelNames& names_of(trace::TextId kernel) {
    const auto [slot, is_new] = kernels_.try_emplace(kernel);
    if (is_new) slot->second = {wording_.kernel(kernel), demangle(symbols_.text(kernel))};
    return slot->second;
  }

  void write_benchmarks() {
    for (std::size_t i = 0; i < judged_.benchmarks.size(); ++i) {
      const Benchmark& benchmark = judged_.benchmarks[i];
      if (benchmark.process != &process_) continue;
      const BenchmarkSummary& summary = judged_.report.benchmarks[i];
      const Track windows =
          track(fmt::format("windows: {} ({})", location_text(summary.stack), summary.key));
      for (const Window& window : benchmark.windows) {
        const auto number = static_cast<std::int64_t>(&window - benchmark.windows.data());
        Slice slice{summary.kind + " window",
                    "window",
                    window.start.time_ns,
                    window.stop.time_ns,
                    {{"benchmark", summary.key}, {"window", number}}};
        if (window.reported_us) slice.arguments.emplace_back("reported_us", *window.reported_us);
        if (const auto busy = busy_us(process_, window.work))
          slice.arguments.emplace_back("device_us", *busy);
        writer_.add_slice(windows, slice);
        if (summary.by_library || window.encloses_others) continue;
        for (const OpId op : window.work)
          timed_[op] = {&summary, number, encloses(process_, window, op)};
      }
    }
  }

  // Over its benchmark, or else over the process's whole life.
  void write_finding(const Finding& finding) {
    Slice slice{fmt::format("{}[{}]", name_of(finding.severity), entry_of(finding.rule).id),
                "finding",
                process_.identity.time_ns,
                calls_.empty() ? 0 : calls_.back().header.time_ns,
                {{"message", finding.message}, {"fix", finding.fix}}};
    if (finding.benchmark) {
      slice.start_ns = judged_.benchmarks[*finding.benchmark].first().start.time_ns;
      slice.end_ns = judged_.benchmarks[*finding.benchmark].last().stop.time_ns;
    }
    if (!finding.sites.empty())
      slice.arguments.emplace_back("source", location_text(finding.sites.front().stack));
    writer_.add_slice(track("findings"), slice);
  }

  Slice slice_of(const DeviceSpan& span) {
    const Task& task = process_.task_of(span.op);
    if (span.kernel != trace::TextId::none) {
      return {names_of(span.kernel).name,
              "kernel",
              span.start_ns,
              span.end_ns,
              {{"signature", names_of(span.kernel).signature}}};
    }
    const char* const kind = task.kind == TaskKind::fill ? "memset" : "copy";
    Slice slice{task.kind == TaskKind::graph ? "copy or memset in a graph" : kind, kind,
                span.start_ns, span.end_ns};
    if (task.bytes > 0)
      slice.arguments.emplace_back("bytes", static_cast<std::int64_t>(task.bytes));
    return slice;
  }

  void write_device_work() {
    std::vector<DeviceSpan> spans(process_.spans.begin(), process_.spans.end());
    std::ranges::stable_sort(spans, {}, &DeviceSpan::start_ns);
    for (const DeviceSpan& span : spans) {
      const Op& op = process_.ops[span.op];
      Slice slice = slice_of(span);
      slice.arguments.emplace_back("source", source_of(op.origin.stack, span.kernel));
      if (const auto timed = timed_.find(span.op); timed != timed_.end()) {
        slice.arguments.insert(slice.arguments.end(),
                               {{"benchmark", timed->second.summary->key},
                                {"window", timed->second.window},
                                {"escapes", std::int64_t{timed->second.is_inside ? 0 : 1}}});
      }
      const auto call = std::ranges::lower_bound(
          calls_, op.origin.entry, {}, [](const HostCall& each) { return each.header.entry; });
      if (call != calls_.end()) {
        call->flows_out.push_back(++flows_);
        slice.flows_in.push_back(flows_);
        // The device's clock is mapped onto the host's to within microseconds, and an arrow must
        // not run backwards.
        const std::int64_t early_ns =
            std::max<std::int64_t>(0, call->header.time_ns + 1 - slice.start_ns);
        slice.start_ns += early_ns;
        slice.end_ns += early_ns;
      }
      writer_.add_slice(track("GPU: " + wording_.lane(op.stream)), slice);
    }
  }

  void write_calls() {
    for (HostCall& call : calls_) {
      const trace::CallHeader& header = call.header;
      const OpId op = process_.first_op_from(header.entry);
      const bool submits =
          op < process_.ops.next_id() && process_.ops[op].origin.entry == header.entry;
      const trace::TextId kernel = submits ? process_.task_of(op).kernel : trace::TextId::none;
      Slice slice{call.is_clock_read ? "clock read"
                                     : CodeRoles(symbols_).call_name(header.stack, header.api),
                  "call",
                  header.time_ns,
                  header.time_ns + static_cast<std::int64_t>(header.duration_ns),
                  {{"source", source_of(header.stack, kernel)}},
                  std::move(call.flows_out),
                  std::move(call.flows_in)};
      if (submits) slice.arguments.emplace_back("stream", wording_.lane(process_.ops[op].stream));
      if (kernel != trace::TextId::none)
        slice.arguments.emplace_back("kernel", names_of(kernel).name);
      if (header.result != 0) slice.arguments.emplace_back("result", result_text(header.result));
      writer_.add_slice(track(fmt::format("thread {}", header.thread)), slice);
    }
  }

  void write_ranges() {
    std::vector<Range> ranges(process_.ranges.begin(), process_.ranges.end());
    std::ranges::stable_sort(ranges, {}, [](const Range& range) { return range.begin.entry; });
    for (const Range& range : ranges) {
      writer_.add_slice(track("NVTX"), {symbols_.text(range.name), "range", range.begin.time_ns,
                                        range.end.time_ns});
    }
  }

  struct Timed {
    const BenchmarkSummary* summary = nullptr;
    std::int64_t window = 0;
    bool is_inside = false;
  };

  const Process& process_;
  const Symbols& symbols_;
  const JudgedRun& judged_;
  TrackWriter& writer_;
  std::uint64_t& flows_;
  Wording wording_;
  Track root_ = 0;
  std::vector<HostCall> calls_;
  std::unordered_map<trace::Handle, std::size_t> latest_records_;
  std::unordered_map<OpId, Timed> timed_;
  std::unordered_map<trace::TextId, KernelNames> kernels_;
  std::map<std::string, Track> tracks_;
  std::map<std::pair<trace::StackId, trace::TextId>, std::string> sources_;
};

}  // namespace

void export_perfetto(const Model& model, const JudgedRun& judged, std::istream& records,
                     std::ostream& out) {
  std::vector<const Process*> wanted;  // null for each that is left out
  for (const Run& run : model.runs) {
    for (const Process& process : run.processes) {
      const bool is_wanted =
          &run == &model.runs.front() ||
          std::ranges::count(judged.benchmarks, &process, &Benchmark::process) > 0;
      wanted.push_back(is_wanted ? &process : nullptr);
    }
  }
  TrackWriter writer(out);
  std::uint64_t flows = 0;
  std::optional<ProcessExport> current;
  trace::TraceReader reader(records);
  std::size_t processes = 0;
  for (trace::Record record; reader.next(record);) {
    if (std::holds_alternative<trace::ProcessBegin>(record)) {
      if (const Process* const process = wanted.at(processes++))
        current.emplace(*process, model.symbols, judged, writer, flows);
    } else if (const auto* const call = std::get_if<trace::Call>(&record);
               call != nullptr && current) {
      current->add(*call);
    } else if (std::holds_alternative<trace::ProcessEnd>(record) && current) {
      current->write(processes == 1);
      current.reset();
    }
  }
}

}  // namespace gaia::cli
