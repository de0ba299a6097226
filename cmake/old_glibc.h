// Three functions that glibc 2.28 lacks. A build against such a glibc includes this in every file.
#pragma once

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#if !__GLIBC_PREREQ(2, 30)
inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }
#endif

#if !__GLIBC_PREREQ(2, 32)
extern "C" const char* const sys_sigabbrev[NSIG];
inline const char* sigabbrev_np(int signal) {
  return signal > 0 && signal < NSIG ? sys_sigabbrev[signal] : nullptr;
}
#endif

#if !__GLIBC_PREREQ(2, 34)
inline void closefrom(int lowest) {
  DIR* const listing = opendir("/proc/self/fd");
  if (listing == nullptr) return;
  while (const dirent* const entry = readdir(listing)) {
    const int descriptor = entry->d_name[0] == '.' ? -1 : std::atoi(entry->d_name);
    if (descriptor >= lowest && descriptor != dirfd(listing)) close(descriptor);
  }
  closedir(listing);
}
#endif
