#include "cli/record/interference.h"

#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/os/process_tree.h"
#include "trace/log_reader.h"

namespace gaia::cli {

InterferenceWatch::InterferenceWatch(std::filesystem::path logs) : logs_(std::move(logs)) {
  // A user has few inotify instances. Without one, the listing in `inspect` still sees a removal.
  if (const int watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK); watcher >= 0) {
    removals_ = Descriptor(watcher, "inotify");
    inotify_add_watch(watcher, logs_.c_str(),
                      IN_DELETE | IN_MOVED_FROM | IN_DELETE_SELF | IN_MOVE_SELF);
  }
}

bool InterferenceWatch::is_recording(pid_t pid) const {
  const auto logs = seen_logs_.find(pid);
  return logs != seen_logs_.end() && !std::ranges::all_of(logs->second, trace::is_closed_log);
}

void InterferenceWatch::inspect(const std::vector<pid_t>& processes) {
  std::error_code ignored;
  for (const auto& log : std::filesystem::directory_iterator(logs_, ignored)) {
    const auto pid = static_cast<pid_t>(std::strtol(log.path().filename().c_str(), nullptr, 10));
    seen_logs_[pid].insert(log.path());
  }
  for (const pid_t pid : processes) {
    // Reading a process's maps stalls it, so the one that is being timed is left alone.
    if (is_recording(pid) || reported_.contains(pid) || !uses_driver_untraced(pid)) continue;
    reported_.insert(pid);
    notices_.push_back(
        {trace::NoticeKind::untraced_process, static_cast<std::uint64_t>(pid), program_of(pid)});
  }
}

bool InterferenceWatch::uses_gpu(pid_t pid) const {
  return is_recording(pid) ||
         ((seen_logs_.contains(pid) || reported_.contains(pid)) && has_driver_mapped(pid));
}

void InterferenceWatch::note_straggler(pid_t pid) {
  if (!seen_logs_.contains(pid) || !reported_.insert(pid).second) return;
  notices_.push_back(
      {trace::NoticeKind::records_lost, 0,
       "`" + program_of(pid) + "` used CUDA and outlived the program, so it was killed"});
}

std::vector<trace::Notice> InterferenceWatch::notices() {
  std::array<char, 4096> events{};
  std::error_code ignored;
  bool is_removed = read(removals_.get(), events.data(), events.size()) > 0;
  for (const auto& [pid, logs] : seen_logs_) {
    for (const std::filesystem::path& log : logs) is_removed = is_removed || !exists(log, ignored);
  }
  if (is_removed) {
    notices_.push_back({trace::NoticeKind::records_lost, 0, "a process's log was removed"});
  }
  return std::move(notices_);
}

}  // namespace gaia::cli
