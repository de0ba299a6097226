// Files that count across the runs of `verify`, which undoes what later runs write through libc.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string_view>

namespace fake {

inline void append_lastingly(const char* path, std::string_view text) {
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  syscall(SYS_write, file, text.data(), text.size());
  syscall(SYS_close, file);
}

}  // namespace fake
