// A benchmark, some more launches, and then any end but a return from main.
#include "tests/programs/endings.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "tests/fake_driver/controls.h"
#include "tests/programs/common/gpu.h"

namespace {

void launch_from_threads(Kernel& kernel, int launches) {
  constexpr int kThreads = 4;
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      use_device();
      for (int i = 0; i < launches / kThreads; ++i) kernel.launch(nullptr);
    });
  }
}

void work(bool honest, int later_launches = kLaterLaunches) {
  Bench bench;
  bench.time_side_stream(honest);
  launch_from_threads(bench.work, later_launches);
  check(cuCtxSynchronize());
}

void tell(int descriptor) { expect(write(descriptor, "!", 1) == 1, "someone listens"); }

[[noreturn]] void hang() {
  for (;;) pause();
}

// Gives the child's id once it has told the descriptor that `body` is handed, or has ended.
pid_t start_child(const std::function<void(int)>& body) {
  std::array<int, 2> ready{};
  expect(pipe(ready.data()) == 0, "there is a pipe");
  const pid_t child = fork();
  expect(child >= 0, "fork succeeded");
  if (child == 0) {
    body(ready[1]);
    std::exit(0);
  }
  close(ready[1]);
  char byte = 0;
  expect(read(ready[0], &byte, 1) >= 0, "the pipe can be read");
  close(ready[0]);
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  expect(waitpid(child, &status, 0) == child, "the child was there");
  return status;
}

// An orphan in a session of its own, which only SIGKILL ends.
void leave_daemon() {
  status_of(start_child([](int ready) {
    close(ready);
    setsid();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(signal, SIG_IGN);
    if (fork() == 0) hang();
  }));
}

void wait_for_signal() {
  tell(kReadyDescriptor);
  hang();
}

void exit_on_signal() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    std::signal(signal, [](int /*signal*/) {
      tell(STDOUT_FILENO);
      _exit(0);
    });
  }
  wait_for_signal();
}

template <int kSignal>
void die() {
  kill(getpid(), kSignal);
}

void replace_by(std::string_view function) {
  std::array<std::string, 6> texts{"sh", "-c", R"(echo "$0,$1,$WORD")", "one", "", "WORD=given"};
  const std::array<char*, 6> listed{texts[0].data(), texts[1].data(), texts[2].data(),
                                    texts[3].data(), texts[4].data(), nullptr};
  const std::array<char*, 2> given{texts[5].data(), nullptr};
  char* const* const words = listed.data();
  setenv("WORD", "inherited", 1);
  const char* const shell = "/bin/sh";
  if (function == "execl") execl(shell, words[0], words[1], words[2], words[3], words[4], nullptr);
  if (function == "execlp") execlp("sh", words[0], words[1], words[2], words[3], words[4], nullptr);
  if (function == "execle")
    execle(shell, words[0], words[1], words[2], words[3], words[4], nullptr, given.data());
  if (function == "execv") execv(shell, words);
  if (function == "execvp") execvp("sh", words);
  if (function == "execve") execve(shell, words, given.data());
  if (function == "execvpe") execvpe("sh", words, given.data());
  if (function == "execveat") execveat(AT_FDCWD, shell, words, given.data(), 0);
  if (function == "fexecve") fexecve(open(shell, O_RDONLY), words, given.data());
  expect(false, "exec succeeded");
}

const std::map<std::string_view, void (*)()> kEndings{
    {"return", [] {}},
    {"failure", [] { std::exit(42); }},
    {"killed", die<SIGKILL>},
    {"crash", die<SIGSEGV>},
    {"abort", [] { std::abort(); }},
    {"_exit", [] { _exit(0); }},
    {"_Exit", [] { std::_Exit(0); }},
    {"quick_exit", [] { std::quick_exit(0); }},
    {"system_call", [] { syscall(SYS_exit_group, 0); }},
    {"failed_exec_and_crash",
     [] {
       execl("/absent", "absent", nullptr);
       die<SIGSEGV>();
     }},
    {"reset", [] { check(cuDevicePrimaryCtxReset(0)); }},
    {"reset_and_killed",
     [] {
       check(cuDevicePrimaryCtxReset(0));
       die<SIGKILL>();
     }},
    {"gpu_fault",
     [] {
       fake_cuda_fault();
       expect(cuCtxSynchronize() == CUDA_ERROR_ILLEGAL_ADDRESS, "the fault reaches the program");
     }},
    {"wait", wait_for_signal},
    {"catch", exit_on_signal},
    {"catch_in_own_group",
     [] {
       setpgid(0, 0);
       exit_on_signal();
     }},
    {"wait_with_daemon",
     [] {
       leave_daemon();
       wait_for_signal();
     }},
    {"ignore_with_daemon", [] {
       leave_daemon();
       for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_IGN);
       wait_for_signal();
     }}};

void reset_between(bool honest) {
  work(true);
  check(cuDevicePrimaryCtxReset(0));
  work(honest);
}

// Each child passes through the shim's hooks, whatever lock another thread held at the fork.
void fork_among_threads(bool honest) {
  Bench bench;
  bench.time_side_stream(honest);
  std::atomic<bool> is_done = false;
  std::jthread launcher([&] {
    launch_from_threads(bench.work, kManyLaunches);
    is_done = true;
  });
  do {
    const pid_t child = start_child([](int /*ready*/) {
      timespec now{};
      clock_gettime(CLOCK_MONOTONIC, &now);
      expect(dlsym(RTLD_DEFAULT, "getpid") != nullptr, "dlsym works");
      expect(cuInit(0) == CUDA_ERROR_NOT_INITIALIZED, "the driver refuses a forked child");
      _exit(0);
    });
    expect(status_of(child) == 0, "the child ended well");
  } while (!is_done);
  launcher.join();
  check(cuCtxSynchronize());
}

// As a pool ends its workers, or as a harness ends one whose kernel hangs.
template <bool kIsBusy, bool kByGroup>
void dismissed_worker(bool honest) {
  const pid_t worker = start_child([&](int ready) {
    setpgid(0, 0);
    work(honest);
    if (kIsBusy) Kernel("endless_kernel").launch(nullptr);
    tell(ready);
    hang();
  });
  kByGroup ? killpg(worker, SIGKILL) : kill(worker, SIGTERM);
  expect(status_of(worker) == (kByGroup ? SIGKILL : SIGTERM), "the signal has ended it");
}

// It takes the signal as a request, and goes on.
void surviving_worker(bool honest) {
  const pid_t worker = start_child([&](int ready) {
    Bench bench;
    bench.time_side_stream(honest);
    sigset_t term;
    sigset_t none;
    sigemptyset(&none);
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, nullptr);
    std::signal(SIGTERM, [](int /*signal*/) {});
    tell(ready);
    sigsuspend(&none);  // for ever, if another thread takes the signal
    launch_from_threads(bench.work, kLaterLaunches);
    check(cuCtxSynchronize());
  });
  kill(worker, SIGTERM);
  expect(status_of(worker) == 0, "it has ended by itself");
}

void stopped_worker(bool honest) {
  const pid_t worker = start_child([&](int ready) {
    work(honest);
    tell(ready);
    hang();
  });
  kill(worker, SIGSTOP);
  expect(waitpid(worker, nullptr, WUNTRACED) == worker, "it has stopped");
  kill(worker, SIGKILL);
  expect(status_of(worker) == SIGKILL, "the signal has ended it");
}

// A descriptor that the shim had kept would now be one of the program's own files.
void closed_descriptors(bool honest) {
  use_device();
  closefrom(0);
  for (int i = 0; i < 32; ++i) open("own", O_RDWR | O_CREAT, 0600);
  work(honest, kManyLaunches);
}

void long_run(bool honest) {
  work(honest, kManyLaunches);
  std::puts("done");
}

}  // namespace

int main(int argc, char** argv) {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  if (argc == 3 && (kEndings.contains(argv[1]) || std::string_view(argv[1]).starts_with("exec") ||
                    argv[1] == std::string_view("fexecve"))) {
    work(is_honest(argv[2]));
    kEndings.contains(argv[1]) ? kEndings.at(argv[1])() : replace_by(argv[1]);
    return 0;
  }
  return run_scenario(argc, argv,
                      {{"reset_between", reset_between},
                       {"fork_among_threads", fork_among_threads},
                       {"idle_worker", dismissed_worker<false, false>},
                       {"idle_group", dismissed_worker<false, true>},
                       {"busy_worker", dismissed_worker<true, false>},
                       {"surviving_worker", surviving_worker},
                       {"stopped_worker", stopped_worker},
                       {"closed_descriptors", closed_descriptors},
                       {"long_run", long_run}});
}
