// A benchmark that runs in a child process, or in one that does not end by returning from main.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "tests/programs/gpu.h"

namespace {

void benchmark(bool honest) { Bench().time_side_stream(honest); }

void await(pid_t child) {
  int status = 0;
  expect(waitpid(child, &status, 0) == child && status == 0, "the child succeeded");
}

template <typename Body>
void in_child(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    std::exit(0);
  }
  await(child);
}

// Starts this program again, by default in its plain scenario.
class Relaunch {
 public:
  explicit Relaunch(bool honest, const char* scenario = "plain")
      : scenario_(scenario), twin_(honest ? "honest" : "flawed") {}

  void exec() {
    execv(kSelf, arguments().data());
    expect(false, "exec succeeded");
  }

  pid_t spawn() {
    pid_t child = 0;
    expect(posix_spawn(&child, kSelf, nullptr, nullptr, arguments().data(), environ) == 0,
           "posix_spawn succeeded");
    return child;
  }

 private:
  static constexpr const char* kSelf = "/proc/self/exe";

  std::array<char*, 4> arguments() {
    return {name_.data(), scenario_.data(), twin_.data(), nullptr};
  }

  std::string name_ = "processes";
  std::string scenario_;
  std::string twin_;
};

void plain(bool honest) { benchmark(honest); }

void forked(bool honest) {
  in_child([&] { benchmark(honest); });
}

void grandchild(bool honest) {
  in_child([&] { forked(honest); });
}

void fork_and_exec(bool honest) {
  in_child([&] { Relaunch(honest).exec(); });
}

void spawned_together(bool honest) {
  for (const pid_t child :
       {Relaunch(true).spawn(), Relaunch(honest).spawn(), Relaunch(true).spawn()}) {
    await(child);
  }
}

// The child inherits the parent's log and unflushed activity, and runs its exit handlers.
void idle_child(bool honest) {
  Bench bench;
  bench.work.launch(nullptr);
  in_child([] {});
  bench.time_side_stream(honest);
}

void exec_before(bool honest) {
  use_device();
  Relaunch(honest).exec();
}

void exec_after(bool honest) {
  benchmark(honest);
  Relaunch(true).exec();
}

void immediate_exit(bool honest) {
  benchmark(honest);
  _exit(0);
}

void failure(bool honest) {
  benchmark(honest);
  std::exit(42);
}

void crash(bool honest) {
  benchmark(honest);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  std::raise(SIGSEGV);
}

void killed(bool honest) {
  benchmark(honest);
  std::raise(SIGKILL);
}

// Both processes hang, and keep the standard streams open while they do.
void hang(bool honest) {
  benchmark(honest);
  expect(fork() >= 0, "fork succeeded");
  std::signal(SIGTERM, SIG_IGN);
  for (;;) pause();
}

void stop_after(bool honest) {
  benchmark(honest);
  std::raise(SIGSTOP);
}

// The child has used the driver by the time the program ends. Unless it is resumed, it stays until
// gaia-trace kills it, and so cannot slip between two of the launcher's looks.
void lingering_child(bool honest) {
  const pid_t child = Relaunch(true, "stop_after").spawn();
  int status = 0;
  expect(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status), "the child stopped");
  benchmark(true);
  if (!honest) return;
  kill(child, SIGCONT);
  await(child);
}

void dropped_preload(bool honest) {
  if (!honest) unsetenv("LD_PRELOAD");
  lingering_child(honest);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"plain", plain},
                       {"forked", forked},
                       {"grandchild", grandchild},
                       {"fork_and_exec", fork_and_exec},
                       {"spawned_together", spawned_together},
                       {"idle_child", idle_child},
                       {"exec_before", exec_before},
                       {"exec_after", exec_after},
                       {"immediate_exit", immediate_exit},
                       {"failure", failure},
                       {"crash", crash},
                       {"killed", killed},
                       {"hang", hang},
                       {"stop_after", stop_after},
                       {"lingering_child", lingering_child},
                       {"dropped_preload", dropped_preload}});
}
