#include "shim/hooks/departures.h"

#include <alloca.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdlib>

#include "cupti/activity.h"
#include "shim/os/libc_function.h"
#include "shim/os/stack_walk.h"
#include "shim/record/flush_requests.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

using Words = char* const*;

// glibc's calls among these bypass a preload, so each needs its own hook.
constinit LibcFunction<int(const char*, Words)> libc_execv("execv");
constinit LibcFunction<int(const char*, Words)> libc_execvp("execvp");
constinit LibcFunction<int(const char*, Words, Words)> libc_execve("execve");
constinit LibcFunction<int(const char*, Words, Words)> libc_execvpe("execvpe");
constinit LibcFunction<int(int, Words, Words)> libc_fexecve("fexecve");
constinit LibcFunction<int(int, const char*, Words, Words, int)> libc_execveat("execveat");
constinit LibcFunction<int(pid_t, int)> libc_kill("kill");
constinit LibcFunction<int(pid_t, int)> libc_killpg("killpg");

// Empty where the process is not being traced. `kill` may run in a signal handler, so its hook
// allocates nothing.
constexpr std::size_t kLongestPid = 12;
constinit std::array<char, PATH_MAX / 4> dismissal_prefix{};

[[gnu::constructor]] void prepare_departures() {
  libc_execv.find();
  libc_execvp.find();
  libc_execve.find();
  libc_execvpe.find();
  libc_fexecve.find();
  libc_execveat.find();
  libc_kill.find();
  libc_killpg.find();
  const char* const logs = std::getenv(trace::kLogFolderVariable);
  if (logs != nullptr && std::strlen(logs) + std::strlen(trace::kDismissalInfix) + kLongestPid <
                             dismissal_prefix.size()) {
    stpcpy(stpcpy(dismissal_prefix.data(), logs), trace::kDismissalInfix);
  }
}

// The child of a vfork shares its parent's memory, and must leave it alone.
ProcessLog* own_log() {
  Process* const process = Process::existing();
  return process != nullptr && process->pid == getpid() ? &process->log : nullptr;
}

// `exec` returns only where it fails.
int replace_process(auto& exec, auto... arguments) {
  if (exec.find() == nullptr) {
    errno = ENOSYS;
    return -1;
  }
  close_log();
  const int result = exec(arguments...);
  if (ProcessLog* const log = own_log()) log->set_closing(trace::Closing::open);
  return result;
}

// Hands `use` the words up to the null pointer, and leaves `rest` behind that. They lie on the
// stack, since the child of a fork may not allocate.
int with_listed_words(const char* first, std::va_list rest, auto&& use) {
  std::size_t count = 1;
  std::va_list counted;
  va_copy(counted, rest);
  for (const char* word = first; word != nullptr; word = va_arg(counted, char*)) ++count;
  va_end(counted);
  auto** const words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  return use(words);
}

void prepare_dismissal(pid_t target, int signal) {
  if ((signal != SIGTERM && signal != SIGKILL) || dismissal_prefix[0] == 0 || target == getpid())
    return;
  auto path = dismissal_prefix;
  std::to_chars(path.data() + std::strlen(path.data()), &path.back(), target);
  const int saved_errno = errno;
  // Unlike a file, a folder needs no descriptor.
  mkdir(path.data(), 0700);
  request_flushes(target, signal);
  errno = saved_errno;
}

}  // namespace

void close_log() {
  ProcessLog* const log = own_log();
  if (log == nullptr) return;
  // A flush allocates and takes locks, which the interrupted code may hold.
  if (is_in_signal_handler()) return log->set_closing(trace::Closing::without_flush);
  with_recorder([](Recorder& recorder) {
    recorder.flush_held_reads();
    cupti::flush_for_good();
  });
  log->set_closing(trace::Closing::flushed);
}

void exit_with(int status, void* /*unused*/) {
  if (ProcessLog* const log = own_log()) log->set_exit_status(status);
  close_log();
}

// Python's forked workers leave this way, past the exit handlers.
GAIA_EXPORT [[noreturn]] void hooked_exit(int status) asm("_exit");
void hooked_exit(int status) {
  exit_with(status, nullptr);
  for (;;) syscall(SYS_exit_group, status);
}

GAIA_EXPORT [[noreturn]] void hooked_c99_exit(int status) asm("_Exit");
void hooked_c99_exit(int status) {
  exit_with(status, nullptr);
  for (;;) syscall(SYS_exit_group, status);
}

GAIA_EXPORT int hooked_execv(const char* path, Words words) asm("execv");
int hooked_execv(const char* path, Words words) { return replace_process(libc_execv, path, words); }

GAIA_EXPORT int hooked_execvp(const char* name, Words words) asm("execvp");
int hooked_execvp(const char* name, Words words) {
  return replace_process(libc_execvp, name, words);
}

GAIA_EXPORT int hooked_execve(const char* path, Words words, Words variables) asm("execve");
int hooked_execve(const char* path, Words words, Words variables) {
  return replace_process(libc_execve, path, words, variables);
}

GAIA_EXPORT int hooked_execvpe(const char* name, Words words, Words variables) asm("execvpe");
int hooked_execvpe(const char* name, Words words, Words variables) {
  return replace_process(libc_execvpe, name, words, variables);
}

GAIA_EXPORT int hooked_fexecve(int file, Words words, Words variables) asm("fexecve");
int hooked_fexecve(int file, Words words, Words variables) {
  return replace_process(libc_fexecve, file, words, variables);
}

GAIA_EXPORT int hooked_execveat(int folder, const char* path, Words words, Words variables,
                                int flags) asm("execveat");
int hooked_execveat(int folder, const char* path, Words words, Words variables, int flags) {
  return replace_process(libc_execveat, folder, path, words, variables, flags);
}

GAIA_EXPORT int hooked_execl(const char* path, const char* first, ...) asm("execl");
int hooked_execl(const char* path, const char* first, ...) {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_listed_words(
      first, rest, [&](Words words) { return replace_process(libc_execv, path, words); });
  va_end(rest);
  return result;
}

GAIA_EXPORT int hooked_execlp(const char* name, const char* first, ...) asm("execlp");
int hooked_execlp(const char* name, const char* first, ...) {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_listed_words(
      first, rest, [&](Words words) { return replace_process(libc_execvp, name, words); });
  va_end(rest);
  return result;
}

GAIA_EXPORT int hooked_execle(const char* path, const char* first, ...) asm("execle");
int hooked_execle(const char* path, const char* first, ...) {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_listed_words(first, rest, [&](Words words) {
    return replace_process(libc_execve, path, words, va_arg(rest, Words));
  });
  va_end(rest);
  return result;
}

GAIA_EXPORT int hooked_kill(pid_t target, int signal) asm("kill");
int hooked_kill(pid_t target, int signal) {
  prepare_dismissal(target, signal);
  return libc_kill(target, signal);
}

GAIA_EXPORT int hooked_killpg(pid_t group, int signal) asm("killpg");
int hooked_killpg(pid_t group, int signal) {
  if (group > 0) prepare_dismissal(-group, signal);
  return libc_killpg(group, signal);
}

}  // namespace gaia::shim
