#include "analysis/checks/evidence_gaps.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "analysis/wording/wording.h"
#include "trace/log_loss.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

using trace::Notice;
using trace::NoticeKind;

// After these the context is unusable, and work in flight may not have run.
constexpr bool is_gpu_fault(std::uint32_t result) {
  constexpr std::array kSticky{226U, 700U, 702U, 710U, 714U, 715U, 716U,
                               717U, 718U, 719U, 721U, 810U, 911U};
  return std::ranges::find(kSticky, result) != kSticky.end();
}

void add_once(auto& list, auto item, auto&& identity) {
  if (std::ranges::none_of(list,
                           [&](const auto& other) { return identity(other) == identity(item); })) {
    list.push_back(std::move(item));
  }
}

void add_text(std::vector<std::string>& list, std::string text) {
  add_once(list, std::move(text), std::identity());
}

std::vector<const Notice*> all_notices(const Run& run) {
  std::vector<const Notice*> notices;
  notices.reserve(run.notices.size());
  for (const Notice& notice : run.notices) notices.push_back(&notice);
  for (const Process& process : run.processes) {
    for (const Notice& notice : process.notices) notices.push_back(&notice);
  }
  return notices;
}

const Notice* find_notice(const Run& run, NoticeKind kind) {
  for (const Notice* const notice : all_notices(run)) {
    if (notice->kind == kind) return notice;
  }
  return nullptr;
}

std::optional<Cause> cause_of_ending(const trace::RunEnd& end) {
  if (end.ending == trace::Ending::timed_out) {
    return Cause{CauseId::timeout, "the program timed out, and was killed"};
  }
  if (end.ending == trace::Ending::signalled) {
    const char* const name = sigabbrev_np(end.code);
    return Cause{CauseId::program_failed,
                 fmt::format("the program was killed by signal {}{}", end.code,
                             name != nullptr ? fmt::format(" (SIG{})", name) : "")};
  }
  if (end.code == 0) return std::nullopt;
  return Cause{CauseId::program_failed, fmt::format("the program exited with status {}", end.code)};
}

// One message for a run that never reached the GPU. The program's failure is then its effect.
std::optional<Cause> cause_before_cuda(const Run& run, const std::optional<Cause>& ending) {
  if (find_notice(run, NoticeKind::driver_started) != nullptr) return std::nullopt;
  const std::string and_ending = ending ? "; " + ending->message : "";
  if (const Notice* const failed = find_notice(run, NoticeKind::driver_failed)) {
    return Cause{CauseId::no_driver,
                 fmt::format("the CUDA driver did not start: {}{}",
                             result_text(static_cast<std::uint32_t>(failed->value)), and_ending)};
  }
  if (ending && run.ending && run.ending->ending != trace::Ending::exited) return ending;
  if (find_notice(run, NoticeKind::driver_missing) != nullptr) {
    return Cause{
        CauseId::no_driver,
        "the program made no CUDA call, and there is no NVIDIA driver (libcuda.so.1) for it "
        "to load" +
            and_ending};
  }
  if (ending) return Cause{ending->id, ending->message + " before it made any CUDA call"};
  return Cause{CauseId::no_cuda, "the program made no CUDA call"};
}

CauseId cause_id_of_loss(std::uint64_t value) {
  constexpr std::array kIds{CauseId::lost_records, CauseId::size_limit, CauseId::interrupted,
                            CauseId::unfinished};
  static_assert(kIds.size() == static_cast<std::size_t>(trace::Loss::unfinished) + 1);
  return kIds[value < kIds.size() ? value : 0];
}

// A shell or a parent that exits with 0 must not hide how its child ended. A pool's worker that is
// killed after its work is done has nothing to hide.
std::optional<Cause> cause_of_child(const Run& run, const Process& process,
                                    std::span<const Benchmark> benchmarks) {
  const OpId last_work = process.work_before(kNever);
  if (last_work == kNoOp) return std::nullopt;
  const auto is_marked = [&](const char* name) {
    return std::ranges::any_of(run.attachments, [&](const trace::Attachment& mark) {
      return mark.name == name && mark.content == std::to_string(process.identity.pid);
    });
  };
  std::string command;
  for (const std::string& word : process.identity.command)
    command += (command.empty() ? "" : " ") + word;
  const Notice* const failed = process.notice(NoticeKind::exit_status);
  if (failed != nullptr && std::ranges::any_of(benchmarks, [&](const Benchmark& benchmark) {
        return benchmark.process == &process && !benchmark.by_library && benchmark.has_work();
      })) {
    return Cause{CauseId::program_failed,
                 fmt::format("`{}` ran a benchmark, and then exited with status {}", command,
                             failed->value)};
  }
  if (process.notice(NoticeKind::exited) != nullptr) return std::nullopt;
  if (is_marked(trace::attachment::kDied)) {
    return Cause{CauseId::program_failed,
                 fmt::format("`{}` used the GPU, and then crashed or was killed", command)};
  }
  if (is_marked(trace::attachment::kDismissed) && process.order.completed_at(last_work) == kNever) {
    return Cause{CauseId::program_failed,
                 fmt::format("`{}` was killed before its work on the GPU was done", command)};
  }
  return std::nullopt;
}

bool lacks_device_times(const Process& process) {
  const Notice* const started = process.notice(NoticeKind::cupti_started);
  if (started == nullptr) return false;
  for (OpId op = process.first_op_from(started->value); op < process.ops.next_id(); ++op) {
    if (process.uses_device(op) && process.spans_of(op).empty()) return true;
  }
  return false;
}

std::optional<Cause> cause_of(const Notice& notice) {
  switch (notice.kind) {
    case NoticeKind::records_lost:
      return Cause{cause_id_of_loss(notice.value), notice.text};
    case NoticeKind::cupti_dropped:
      return Cause{CauseId::lost_records,
                   "CUPTI dropped " + counted(notice.value, "activity record")};
    case NoticeKind::untraced_process:
      return Cause{CauseId::untraced_process,
                   fmt::format("`{}` loaded the CUDA driver untraced (did it lose LD_PRELOAD or "
                               "GAIA_TRACE_LOGS, or change its user?), so its work cannot be seen",
                               notice.text)};
    case NoticeKind::entry_point_unknown:
      return Cause{CauseId::unordered_call,
                   fmt::format("the program used {} of CUDA version {}, whose interface is newer "
                               "than this gaia-trace knows",
                               notice.text, notice.value)};
    case NoticeKind::stacks_missing:
      return Cause{CauseId::no_stacks, "no call stacks were recorded: " + notice.text};
    case NoticeKind::python_unknown:
      return Cause{CauseId::unknown_python,
                   fmt::format("Python {} cannot be read, so a timing by its clocks would go "
                               "unseen; CPython 3.10 to 3.14 can be",
                               notice.text)};
    default:
      return std::nullopt;
  }
}

std::string children_marked(const Run& run, std::string_view mark) {
  std::string list;
  for (const trace::Attachment& child : run.attachments) {
    if (child.name == mark) list += (list.empty() ? "" : ", ") + child.content;
  }
  return list;
}

// What the driver says once the process is ending, and before it has a context, hides no work.
bool is_failed_wait(const FailedCall& failure, const Process& process, const Symbols& symbols) {
  constexpr std::uint32_t kDeinitialized = 4;
  return symbols.text(failure.origin.api).find("Synchronize") != std::string::npos &&
         failure.result != kDeinitialized && process.work_before(failure.origin.entry) != kNoOp;
}

void add_process_causes(const Process& process, const Symbols& symbols, auto&& add) {
  const Wording wording(symbols, process);
  const auto call_at = [&](const Origin& origin) {
    return fmt::format("{} at {}", CodeRoles(symbols).call_name(origin.stack, origin.api),
                       location_text(wording.site(origin, "").stack));
  };
  if (!process.unmodelled.empty()) {
    add({CauseId::unordered_call, call_at(process.unmodelled.front()) +
                                      " cannot be placed in the order of the program's work"});
  }
  const auto fault = std::ranges::find_if(process.failures, is_gpu_fault, &FailedCall::result);
  if (fault != process.failures.end()) {
    add({CauseId::gpu_fault, fmt::format("the GPU faulted: {} returned {}", call_at(fault->origin),
                                         result_text(fault->result))});
  }
  const auto wait = std::ranges::find_if(process.failures, [&](const FailedCall& failure) {
    return is_failed_wait(failure, process, symbols);
  });
  if (wait != process.failures.end() && fault == process.failures.end()) {
    add({CauseId::gpu_fault, fmt::format("a wait for the GPU failed: {} returned {}",
                                         call_at(wait->origin), result_text(wait->result))});
  }
  if (!process.unmatched_kernels.empty()) {
    add({CauseId::unmatched_kernel, wording.kernel(process.unmatched_kernels.front().kernel) +
                                        " ran, but no intercepted call submitted it"});
  } else if (!process.unmatched_copies.empty()) {
    add({CauseId::unmatched_kernel,
         fmt::format("a copy of {} ran, but no intercepted call submitted it",
                     size_text(process.unmatched_copies.front().bytes))});
  }
}

}  // namespace

bool has_lost_calls(const Process& process) {
  return process.notice(NoticeKind::records_lost) != nullptr;
}

std::vector<Cause> find_causes(const Run& run, const Symbols& symbols,
                               std::span<const Benchmark> benchmarks, bool has_subject) {
  std::vector<Cause> causes;
  const auto add = [&](Cause cause) {
    add_once(causes, std::move(cause), [](const Cause& other) { return other.message; });
  };
  for (const Notice* const notice : all_notices(run)) {
    if (const auto cause = cause_of(*notice)) add(*cause);
  }
  const std::optional<Cause> ending = cause_of_ending(run.ending.value_or(trace::RunEnd{}));
  if (const auto early = cause_before_cuda(run, ending); early && causes.empty()) return {*early};
  if (ending) add(*ending);
  for (const Process& process : run.processes) {
    if (has_lost_calls(process)) continue;
    add_process_causes(process, symbols, add);
    if (const auto child = cause_of_child(run, process, benchmarks); child && !ending) add(*child);
  }
  if (!has_subject && causes.empty()) {
    add({CauseId::no_window,
         "no timed window of the program's own holds device work. Time the work with CUDA events "
         "or "
         "a host clock, or name NVTX ranges with --window nvtx:GLOB"});
  }
  return causes;
}

std::vector<std::string> find_notes(const Run& run) {
  std::vector<std::string> notes;
  for (const Notice* const notice : all_notices(run)) {
    if (notice->kind == NoticeKind::cupti_unavailable) {
      add_text(notes, fmt::format("CUPTI is not available ({}), so this run went on as --light: "
                                  "device times and the cross-check of kernels were not judged",
                                  notice->text));
    } else if (notice->kind == NoticeKind::cupti_yielded) {
      add_text(notes, fmt::format("the program uses CUPTI itself ({}), so device times were not "
                                  "collected from then on; the order was still judged",
                                  notice->text));
    }
  }
  if (const std::string killed = children_marked(run, trace::attachment::kKilled); !killed.empty())
    notes.push_back("gaia-trace killed what was still running when the run ended: " + killed);
  if (const std::string left = children_marked(run, trace::attachment::kLeftRunning);
      !left.empty()) {
    notes.push_back(
        "what outlived the program without having used the GPU was left running, and "
        "is not judged: " +
        left);
  }
  for (const Process& process : run.processes) {
    const Notice* const exited = process.notice(NoticeKind::exited);
    if ((exited == nullptr || exited->value != 0) && lacks_device_times(process)) {
      add_text(notes,
               "a process ended before CUPTI had handed over its last records, so some "
               "device times are missing; its calls were all judged");
    }
  }
  return notes;
}

Provenance describe_provenance(const Run& run) {
  Provenance provenance{.command = run.header.command,
                        .properties = run.header.provenance,
                        .evidence = run.header.evidence,
                        .processes = run.processes.size()};
  if (find_notice(run, NoticeKind::cupti_started) == nullptr)
    std::erase(provenance.evidence, "cupti");
  if (const Notice* const started = find_notice(run, NoticeKind::driver_started)) {
    provenance.properties.push_back(
        {"cuda_version", fmt::format("{}.{}", started->value / 1000, started->value % 1000 / 10)});
  }
  for (const Process& process : run.processes) {
    for (const trace::Device& device : process.devices) add_text(provenance.devices, device.name);
    provenance.device_kernels += process.device_kernels;
    provenance.matched_kernels += process.device_kernels - process.unmatched_kernels.size();
  }
  return provenance;
}

}  // namespace gaia::analysis
