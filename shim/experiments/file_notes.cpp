// The writing side of trace/file_notes.h. These hooks run in every process, and in signal handlers:
// they allocate nothing, and without the variable they only pass the call on.
#include "trace/file_notes.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <tuple>

#include "shim/os/fast_clock.h"
#include "shim/os/libc_function.h"
#include "shim/os/uncancellable.h"
#include "trace/plan.h"

namespace gaia::shim {
namespace {

using trace::FileNote;

constinit LibcFunction<int(const char*, int, mode_t)> libc_open("open");
constinit LibcFunction<int(int, const char*, int, mode_t)> libc_openat("openat");
constinit LibcFunction<FILE*(const char*, const char*)> libc_fopen("fopen");
constinit LibcFunction<FILE*(const char*, const char*, FILE*)> libc_freopen("freopen");
constinit LibcFunction<int(const char*, const char*)> libc_rename("rename");
constinit LibcFunction<int(int, const char*, int, const char*, unsigned)> libc_renameat2(
    "renameat2");
constinit LibcFunction<int(const char*)> libc_unlink("unlink");
constinit LibcFunction<int(int, const char*, int)> libc_unlinkat("unlinkat");
constinit LibcFunction<int(const char*)> libc_remove("remove");
constinit LibcFunction<int(const char*, off_t)> libc_truncate("truncate");
constinit LibcFunction<int(const char*, mode_t)> libc_mkdir("mkdir");

class FixedPath {
 public:
  FixedPath& operator<<(std::string_view text) {
    text = text.substr(0, text_.size() - 1 - size_);
    size_ += text.copy(&text_[size_], text.size());
    return *this;
  }
  FixedPath& operator<<(std::uint64_t number) {
    size_ = static_cast<std::size_t>(std::to_chars(&text_[size_], &text_.back(), number).ptr -
                                     text_.data());
    return *this;
  }
  void read_link(const char* link) {
    size_ = static_cast<std::size_t>(
        std::max<ssize_t>(readlink(link, text_.data(), text_.size() - 1), 0));
  }

  [[nodiscard]] const char* c_str() const { return text_.data(); }
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, PATH_MAX> text_{};
  std::size_t size_ = 0;
};

constinit FixedPath notes_folder;
constinit timespec run_start{};

[[gnu::constructor]] void prepare_file_notes() {
  std::apply([](auto&... function) { (function.find(), ...); },
             std::tie(libc_open, libc_openat, libc_fopen, libc_freopen, libc_rename, libc_renameat2,
                      libc_unlink, libc_unlinkat, libc_remove, libc_truncate, libc_mkdir));
  const char* const folder = std::getenv(trace::kFileNotesVariable);
  struct stat start {};
  if (folder == nullptr ||
      stat((FixedPath() << folder << "/" << FileNote::kStartName).c_str(), &start) != 0)
    return;
  notes_folder << folder;
  run_start = start.st_mtim;
}

bool takes_notes() { return !notes_folder.view().empty(); }

class ChangedFile {
 public:
  ChangedFile(int folder, const char* name, bool follows_link) {
    if (name[0] != '/') {
      path_.read_link(
          folder == AT_FDCWD
              ? "/proc/self/cwd"
              : (FixedPath() << "/proc/self/fd/" << static_cast<std::uint64_t>(folder)).c_str());
      path_ << "/";
    }
    path_ << name;
    is_absent_ = lstat(path_.c_str(), &status_) != 0 && errno == ENOENT;
    if (follows_link && S_ISLNK(status_.st_mode)) stat(path_.c_str(), &status_);
  }

  // Not a device, nor what the system or gaia-trace keeps.
  [[nodiscard]] bool is_programs() const {
    const std::string_view workspace =
        notes_folder.view().substr(0, notes_folder.view().rfind('/') + 1);
    for (const std::string_view prefix : {std::string_view("/dev/"), std::string_view("/proc/"),
                                          std::string_view("/sys/"), workspace}) {
      if (path_.view().starts_with(prefix)) return false;
    }
    return is_absent_ || S_ISREG(status_.st_mode);
  }
  [[nodiscard]] bool exists() const { return !is_absent_; }
  [[nodiscard]] bool is_from_before() const {
    return !is_absent_ && std::tie(status_.st_mtim.tv_sec, status_.st_mtim.tv_nsec) <=
                              std::tie(run_start.tv_sec, run_start.tv_nsec);
  }
  [[nodiscard]] FixedPath own_file(const char* suffix) const {
    return FixedPath() << notes_folder.view() << "/" << std::hash<std::string_view>()(path_.view())
                       << suffix;
  }

  // Gives false where the file could not be put back afterwards.
  [[nodiscard]] bool note(bool is_private) const {
    const FixedPath name = own_file(FileNote::kSuffix);
    if (!is_programs() || !(is_absent_ || is_from_before()) || access(name.c_str(), F_OK) == 0)
      return true;
    // Under another name until it is whole, since other processes go by its being there.
    FixedPath draft = name;
    draft << static_cast<std::uint64_t>(gettid());
    const int to = libc_open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    const bool is_noted = to >= 0 && write_note(to, is_private) &&
                          (link(draft.c_str(), name.c_str()) == 0 || errno == EEXIST);
    if (to >= 0) close(to);
    libc_unlink(draft.c_str());
    return is_noted;
  }

 private:
  [[nodiscard]] bool write_note(int to, bool is_private) const {
    const FileNote note{monotonic_ns(),
                        status_.st_mtim.tv_sec,
                        status_.st_mtim.tv_nsec,
                        is_absent_ ? 0 : status_.st_mode,
                        static_cast<std::uint32_t>(path_.view().size()),
                        is_absent_ && is_private ? 1U : 0U};
    if (write(to, &note, sizeof note) != sizeof note ||
        write(to, path_.c_str(), note.path_bytes) != note.path_bytes)
      return false;
    if (is_absent_) return true;
    const int from = libc_open(path_.c_str(), O_RDONLY | O_CLOEXEC, 0);
    ssize_t copied = 0;
    while ((copied = sendfile(to, from, nullptr, INT_MAX)) > 0) {
    }
    close(from);
    return copied == 0;
  }

  FixedPath path_;
  struct stat status_ {};
  bool is_absent_ = false;
};

// Where this gives false, the call must fail: the user's file counts for more than this run.
[[gnu::noinline]] bool may_change(int folder, const char* name, bool follows_link,
                                  bool is_private = false) {
  const Uncancellable uncancellable;
  const int saved_errno = errno;
  const bool is_safe = name == nullptr || ChangedFile(folder, name, follows_link).note(is_private);
  errno = is_safe ? saved_errno : ENOSPC;
  return is_safe;
}

bool may_replace(int folder, const char* name) {
  return !takes_notes() || may_change(folder, name, false);
}

// Others may be appending to such a file too, so it is not put back but left alone. `open` takes
// the path, and whether that is a stand-in.
[[gnu::noinline]] auto open_to_write(int folder, const char* name, bool only_appends, auto failure,
                                     auto&& open) {
  if (only_appends && name != nullptr) {
    const ChangedFile file(folder, name, true);
    if (file.is_programs() && access(file.own_file(FileNote::kSuffix).c_str(), F_OK) != 0 &&
        file.exists())
      return open(file.own_file(FileNote::kAppendedSuffix).c_str(), true);
  }
  return may_change(folder, name, true) ? open(name, false) : failure;
}

int open_at(int folder, const char* name, int flags, mode_t mode) {
  const auto open = [&](const char* path, bool is_stand_in) {
    if (is_stand_in) return libc_open(path, flags | O_CREAT, 0600);
    return folder == AT_FDCWD ? libc_open(path, flags, mode)
                              : libc_openat(folder, path, flags, mode);
  };
  if (!takes_notes() || (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY)
    return open(name, false);
  if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL))
    return may_change(folder, name, false, /*is_private=*/true) ? open(name, false) : -1;
  return open_to_write(
      folder, name, (flags & (O_ACCMODE | O_APPEND | O_TRUNC)) == (O_WRONLY | O_APPEND), -1, open);
}

FILE* open_stream(const char* name, const char* mode, auto&& open) {
  const bool reads_too = takes_notes() && std::strchr(mode, '+') != nullptr;
  if (!takes_notes() || (mode[0] == 'r' && !reads_too)) return open(name, false);
  return open_to_write(AT_FDCWD, name, mode[0] == 'a' && !reads_too, static_cast<FILE*>(nullptr),
                       open);
}

FILE* open_file(const char* name, const char* mode) {
  return open_stream(
      name, mode, [&](const char* path, bool /*is_stand_in*/) { return libc_fopen(path, mode); });
}

FILE* reopen_file(const char* name, const char* mode, FILE* stream) {
  return open_stream(name, mode, [&](const char* path, bool /*is_stand_in*/) {
    return libc_freopen(path, mode, stream);
  });
}

}  // namespace

// On x86-64 the functions that end in 64 are the same, and a mode that was not passed is not used.
GAIA_EXPORT int hooked_open(const char* name, int flags, mode_t mode) asm("open");
int hooked_open(const char* name, int flags, mode_t mode) {
  return open_at(AT_FDCWD, name, flags, mode);
}

GAIA_EXPORT int hooked_open64(const char* name, int flags, mode_t mode) asm("open64");
int hooked_open64(const char* name, int flags, mode_t mode) {
  return open_at(AT_FDCWD, name, flags, mode);
}

GAIA_EXPORT int hooked_openat(int folder, const char* name, int flags, mode_t mode) asm("openat");
int hooked_openat(int folder, const char* name, int flags, mode_t mode) {
  return open_at(folder, name, flags, mode);
}

GAIA_EXPORT int hooked_openat64(int folder, const char* name, int flags,
                                mode_t mode) asm("openat64");
int hooked_openat64(int folder, const char* name, int flags, mode_t mode) {
  return open_at(folder, name, flags, mode);
}

GAIA_EXPORT int hooked_creat(const char* name, mode_t mode) asm("creat");
int hooked_creat(const char* name, mode_t mode) {
  return open_at(AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

GAIA_EXPORT int hooked_creat64(const char* name, mode_t mode) asm("creat64");
int hooked_creat64(const char* name, mode_t mode) {
  return open_at(AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

GAIA_EXPORT FILE* hooked_fopen(const char* name, const char* mode) asm("fopen");
FILE* hooked_fopen(const char* name, const char* mode) { return open_file(name, mode); }

GAIA_EXPORT FILE* hooked_fopen64(const char* name, const char* mode) asm("fopen64");
FILE* hooked_fopen64(const char* name, const char* mode) { return open_file(name, mode); }

GAIA_EXPORT FILE* hooked_freopen(const char* name, const char* mode, FILE* stream) asm("freopen");
FILE* hooked_freopen(const char* name, const char* mode, FILE* stream) {
  return reopen_file(name, mode, stream);
}

GAIA_EXPORT FILE* hooked_freopen64(const char* name, const char* mode,
                                   FILE* stream) asm("freopen64");
FILE* hooked_freopen64(const char* name, const char* mode, FILE* stream) {
  return reopen_file(name, mode, stream);
}

GAIA_EXPORT int hooked_truncate(const char* name, off_t bytes) asm("truncate");
int hooked_truncate(const char* name, off_t bytes) {
  return !takes_notes() || may_change(AT_FDCWD, name, true) ? libc_truncate(name, bytes) : -1;
}

GAIA_EXPORT int hooked_truncate64(const char* name, off_t bytes) asm("truncate64");
int hooked_truncate64(const char* name, off_t bytes) {
  return !takes_notes() || may_change(AT_FDCWD, name, true) ? libc_truncate(name, bytes) : -1;
}

GAIA_EXPORT int hooked_rename(const char* from, const char* to) asm("rename");
int hooked_rename(const char* from, const char* to) {
  return may_replace(AT_FDCWD, from) && may_replace(AT_FDCWD, to) ? libc_rename(from, to) : -1;
}

GAIA_EXPORT int hooked_renameat2(int from_folder, const char* from, int to_folder, const char* to,
                                 unsigned flags) asm("renameat2");
int hooked_renameat2(int from_folder, const char* from, int to_folder, const char* to,
                     unsigned flags) {
  return may_replace(from_folder, from) && may_replace(to_folder, to)
             ? libc_renameat2(from_folder, from, to_folder, to, flags)
             : -1;
}

GAIA_EXPORT int hooked_renameat(int from_folder, const char* from, int to_folder,
                                const char* to) asm("renameat");
int hooked_renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return hooked_renameat2(from_folder, from, to_folder, to, 0);
}

GAIA_EXPORT int hooked_unlink(const char* name) asm("unlink");
int hooked_unlink(const char* name) { return may_replace(AT_FDCWD, name) ? libc_unlink(name) : -1; }

GAIA_EXPORT int hooked_unlinkat(int folder, const char* name, int flags) asm("unlinkat");
int hooked_unlinkat(int folder, const char* name, int flags) {
  return may_replace(folder, name) ? libc_unlinkat(folder, name, flags) : -1;
}

GAIA_EXPORT int hooked_remove(const char* name) asm("remove");
int hooked_remove(const char* name) { return may_replace(AT_FDCWD, name) ? libc_remove(name) : -1; }

GAIA_EXPORT int hooked_mkdir(const char* name, mode_t mode) asm("mkdir");
int hooked_mkdir(const char* name, mode_t mode) {
  return !takes_notes() || may_change(AT_FDCWD, name, false, mode == S_IRWXU)
             ? libc_mkdir(name, mode)
             : -1;
}

}  // namespace gaia::shim
