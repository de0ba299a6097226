#include "cli/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <sstream>

#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

// Empty where the process has gone meanwhile.
std::string read_proc_file(pid_t pid, const char* name) {
  std::string content;
  const int descriptor =
      open(("/proc/" + std::to_string(pid) + '/' + name).c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return content;
  std::array<char, 4096> block{};
  for (ssize_t got = 0; (got = read(descriptor, block.data(), block.size())) > 0;) {
    content.append(block.data(), static_cast<std::size_t>(got));
  }
  close(descriptor);
  return content;
}

}  // namespace

std::vector<pid_t> descendants(const std::vector<pid_t>& excluded) {
  std::multimap<pid_t, pid_t> children;
  DIR* const proc = opendir("/proc");
  if (proc == nullptr) return {};
  while (const dirent* const entry = readdir(proc)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (pid <= 0 || std::ranges::find(excluded, pid) != excluded.end()) continue;
    const std::string status = read_proc_file(pid, "stat");
    // The name, in parentheses, may hold anything.
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent) children.emplace(parent, pid);
  }
  closedir(proc);

  std::vector<pid_t> found{getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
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

std::string command_of(pid_t pid) {
  std::string command = read_proc_file(pid, "cmdline");
  if (command.ends_with('\0')) command.pop_back();
  std::ranges::replace(command, '\0', ' ');
  return command;
}

}  // namespace gaia::cli
