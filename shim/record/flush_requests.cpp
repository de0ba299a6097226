#include "shim/record/flush_requests.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bitset>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "shim/os/blocked_signals.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

// For a worker that is stopped, or whose flush hangs.
constexpr std::int64_t kLongestFlushWaitNs = 2'000'000'000;
constexpr timespec kLookForDeathEvery{0, 10'000'000};

struct alignas(8) Listener {
  pid_t process = 0;
  pid_t thread = 0;

  // The thread is gone in a process that has ended, even unreaped, or that has called `exec`.
  [[nodiscard]] bool is_there() const {
    return process != 0 && syscall(SYS_tgkill, process, thread, 0) == 0;
  }
};

struct Mailbox {
  std::atomic<Listener> listener;
  std::atomic<int> signal;
  std::atomic<std::uint32_t> asked;
  std::atomic<std::uint32_t> answered;
};

// One mapped file for all processes of a run. A descriptor would be the program's to close.
constexpr std::size_t kMailboxCount = 256;
using Mailboxes = std::array<Mailbox, kMailboxCount>;
constexpr const char* kMailboxesSuffix = "-mailboxes";

constinit std::array<char, PATH_MAX / 4> mailboxes_path{};
constinit Flush flush_on_request = nullptr;

[[gnu::constructor]] void find_mailboxes() {
  const char* const logs = std::getenv(trace::kLogFolderVariable);
  if (logs != nullptr && std::strlen(logs) + std::strlen(kMailboxesSuffix) < mailboxes_path.size())
    stpcpy(stpcpy(mailboxes_path.data(), logs), kMailboxesSuffix);
}

// By system calls, since libc's `open` and `close` act on a pending pthread_cancel.
Mailboxes* map_mailboxes(bool create) {
  const auto file = static_cast<int>(syscall(SYS_openat, AT_FDCWD, mailboxes_path.data(),
                                             O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600));
  if (file < 0) return nullptr;
  const bool is_whole = create ? reserve_room(file, 0, sizeof(Mailboxes)) == 0
                               : lseek(file, 0, SEEK_END) == off_t{sizeof(Mailboxes)};
  void* const place =
      is_whole ? mmap(nullptr, sizeof(Mailboxes), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
               : MAP_FAILED;
  syscall(SYS_close, file);
  return place != MAP_FAILED ? static_cast<Mailboxes*>(place) : nullptr;
}

void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, const timespec* limit) {
  syscall(SYS_futex, &word, FUTEX_WAIT, value, limit);
}

void wake_sleepers(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

bool is_fatal(int signal) {
  struct sigaction action {};
  return signal == SIGKILL ||
         (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL);
}

void* answer_requests(void* own) {
  Mailbox& mailbox = *static_cast<Mailbox*>(own);
  mailbox.listener = Listener{getpid(), gettid()};
  for (;;) {
    const std::uint32_t asked = mailbox.asked;
    if (asked != mailbox.answered) {
      with_recorder([&](Recorder& /*recorder*/) { flush_on_request(is_fatal(mailbox.signal)); });
      mailbox.answered = asked;
      wake_sleepers(mailbox.answered);
    }
    sleep_while(mailbox.asked, asked, nullptr);
  }
}

Mailbox* claim_mailbox(Mailboxes& mailboxes) {
  for (Mailbox& mailbox : mailboxes) {
    // The main thread stands in until the new one runs.
    if (Listener last = mailbox.listener;
        !last.is_there() && mailbox.listener.compare_exchange_strong(last, {getpid(), getpid()})) {
      mailbox.answered = mailbox.asked.load();
      return &mailbox;
    }
  }
  return nullptr;
}

bool is_reached(pid_t process, pid_t target) {
  if (target > 0) return process == target;
  return target == -1 || getpgid(process) == (target == 0 ? getpgrp() : -target);
}

}  // namespace

void serve_flush_requests(Flush flush) {
  Mailboxes* const mailboxes = map_mailboxes(true);
  Mailbox* const mailbox = mailboxes != nullptr ? claim_mailbox(*mailboxes) : nullptr;
  if (mailbox == nullptr) return;
  flush_on_request = flush;
  const BlockedSignals inherited_by_thread;
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, answer_requests, mailbox) == 0) {
    pthread_detach(thread);
  } else {
    mailbox->listener = Listener{};
  }
}

void request_flushes(pid_t target, int signal) {
  Mailboxes* const mailboxes = map_mailboxes(false);
  if (mailboxes == nullptr) return;
  std::bitset<kMailboxCount> awaited;
  for (std::size_t i = 0; i < kMailboxCount; ++i) {
    Mailbox& mailbox = (*mailboxes)[i];
    const Listener listener = mailbox.listener;
    awaited[i] =
        listener.is_there() && listener.process != getpid() && is_reached(listener.process, target);
    if (!awaited[i]) continue;
    mailbox.signal = signal;
    ++mailbox.asked;
    wake_sleepers(mailbox.asked);
  }
  const std::int64_t deadline_ns = monotonic_ns() + kLongestFlushWaitNs;
  for (std::size_t i = 0; i < kMailboxCount; ++i) {
    Mailbox& mailbox = (*mailboxes)[i];
    while (awaited[i] && mailbox.listener.load().is_there() && monotonic_ns() < deadline_ns) {
      const std::uint32_t answered = mailbox.answered;
      if (answered == mailbox.asked) break;
      sleep_while(mailbox.answered, answered, &kLookForDeathEvery);
    }
  }
  munmap(mailboxes, sizeof(Mailboxes));
}

}  // namespace gaia::shim
