#include "cli/os/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <sstream>

#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// Empty where the process has gone meanwhile.
std::string read_proc_file(const fs::path& path) {
  std::string content;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return content;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; (got = read(descriptor, block.data(), block.size())) > 0;) {
    content.append(block.data(), static_cast<std::size_t>(got));
  }
  close(descriptor);
  return content;
}

std::string read_proc_file(pid_t pid, const char* name) {
  return read_proc_file(fs::path("/proc") / std::to_string(pid) / name);
}

// The entries that are named by a process's or a thread's id.
std::vector<std::pair<pid_t, ino_t>> list_ids(const fs::path& folder) {
  std::vector<std::pair<pid_t, ino_t>> ids;
  DIR* const listing = opendir(folder.c_str());
  if (listing == nullptr) return ids;
  while (const dirent* const entry = readdir(listing)) {
    const auto id = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (id > 0) ids.emplace_back(id, entry->d_ino);
  }
  closedir(listing);
  return ids;
}

std::optional<pid_t> parent_in(const std::string& status) {
  // The name, in parentheses, may hold anything.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  return fields >> state >> parent ? std::optional(parent) : std::nullopt;
}

}  // namespace

ProcessTree::ProcessTree(pid_t root, std::vector<pid_t> excluded, fs::path proc)
    : root_(root), excluded_(std::move(excluded)), proc_(std::move(proc)) {
  const std::string id = std::to_string(root_);
  lists_children_ = access((proc_ / id / "task" / id / "children").c_str(), R_OK) == 0;
}

std::vector<pid_t> ProcessTree::descendants() {
  return lists_children_ ? walk_down() : sort_out_all();
}

bool ProcessTree::is_excluded(pid_t pid) const {
  return std::ranges::find(excluded_, pid) != excluded_.end();
}

std::vector<pid_t> ProcessTree::walk_down() const {
  std::vector<pid_t> found{root_};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const fs::path threads = proc_ / std::to_string(found[i]) / "task";
    for (const auto& [thread, inode] : list_ids(threads)) {
      std::istringstream children(read_proc_file(threads / std::to_string(thread) / "children"));
      for (pid_t child = 0; children >> child;) {
        if (!is_excluded(child)) found.push_back(child);
      }
    }
  }
  found.erase(found.begin());
  return found;
}

std::vector<pid_t> ProcessTree::sort_out_all() {
  struct Newcomer {
    pid_t pid;
    ino_t inode;
    pid_t parent;
  };
  std::vector<Newcomer> newcomers;
  std::unordered_map<pid_t, Known> present{{0, {0, false}}};  // the parent of the first process
  for (const auto& [pid, inode] : list_ids(proc_)) {
    if (const auto old = known_.find(pid); old != known_.end() && old->second.inode == inode) {
      present.insert(known_.extract(old));
    } else if (pid == root_ || is_excluded(pid)) {
      present[pid] = {inode, pid == root_};
    } else if (const auto parent =
                   parent_in(read_proc_file(proc_ / std::to_string(pid) / "stat"))) {
      newcomers.push_back({pid, inode, *parent});
    }
  }
  // One whose parent has just gone is read again the next time.
  const auto place = [&](const Newcomer& newcomer) {
    const auto parent = present.find(newcomer.parent);
    return parent != present.end() &&
           present.emplace(newcomer.pid, Known{newcomer.inode, parent->second.is_inside}).second;
  };
  while (std::erase_if(newcomers, place) > 0) {
  }
  known_ = std::move(present);

  std::vector<pid_t> found;
  for (const auto& [pid, known] : known_) {
    if (known.is_inside && pid != root_) found.push_back(pid);
  }
  return found;
}

bool uses_driver_untraced(pid_t pid) {
  const auto untraced = [pid] {
    const std::string maps = read_proc_file(pid, "maps");
    return maps.find("/libcuda.so") != std::string::npos &&
           (maps.find("/libgaia-trace-shim") == std::string::npos ||
            maps.find(trace::kUnloggedMark) != std::string::npos);
  };
  // Twice, since the list is cut short where the process exits or execs during the reading.
  if (!untraced()) return false;
  return untraced();
}

bool has_driver_mapped(pid_t pid) {
  return read_proc_file(pid, "maps").find("/libcuda.so") != std::string::npos;
}

bool has_ended(pid_t pid) {
  const std::string status = read_proc_file(pid, "status");
  // A main thread that has ended before the others looks the same, but for their number.
  return status.empty() || (status.find("\nState:\tZ") != std::string::npos &&
                            status.find("\nThreads:\t1\n") != std::string::npos);
}

std::string program_of(pid_t pid) {
  std::error_code error;
  const fs::path file = fs::read_symlink(fs::path("/proc") / std::to_string(pid) / "exe", error);
  if (!error) return file.filename();
  const std::string name = read_proc_file(pid, "comm");
  return name.substr(0, name.find('\n'));
}

}  // namespace gaia::cli
