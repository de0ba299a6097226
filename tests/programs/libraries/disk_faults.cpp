// A preload that makes a disk seem full, where a test cannot mount one.
//
//   DISK_FAULT_FILES   a glob on the paths of the files that it concerns
//   DISK_FAULT_BEYOND  the size to which they can still grow; by default 0
//   DISK_FAULT_WHILE   a glob: there is room again once no path matches it
//   DISK_FAULT_SIGNAL  the writer gets this signal, and no error
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <string>

namespace {

long number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

bool is_concerned(int file) {
  std::array<char, PATH_MAX> path{};
  const char* const files = std::getenv("DISK_FAULT_FILES");
  const std::string link = "/proc/self/fd/" + std::to_string(file);
  return files != nullptr && readlink(link.c_str(), path.data(), path.size() - 1) > 0 &&
         fnmatch(files, path.data(), FNM_EXTMATCH) == 0;
}

bool is_still_full() {
  const char* const pattern = std::getenv("DISK_FAULT_WHILE");
  if (pattern == nullptr) return true;
  glob_t found{};
  const bool matches = glob(pattern, 0, nullptr, &found) == 0;
  globfree(&found);
  return matches;
}

bool refuses(int file, off_t end) {
  if (!is_concerned(file) || end <= number_in("DISK_FAULT_BEYOND") || !is_still_full())
    return false;
  const auto signal = static_cast<int>(number_in("DISK_FAULT_SIGNAL"));
  if (signal != 0) kill(getpid(), signal);
  return signal == 0;
}

}  // namespace

ssize_t write(int file, const void* bytes, std::size_t count) {
  if (!refuses(file, lseek(file, 0, SEEK_CUR) + static_cast<off_t>(count)))
    return syscall(SYS_write, file, bytes, count);
  errno = ENOSPC;
  return -1;
}

int posix_fallocate(int file, off_t offset, off_t length) {
  if (refuses(file, offset + length)) return ENOSPC;
  return ftruncate(file, offset + length) == 0 ? 0 : errno;
}
