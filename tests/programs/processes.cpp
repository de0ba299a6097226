// A benchmark that runs in a child process, or round an exec.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "tests/programs/common/gpu.h"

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

void stop_after(bool honest) {
  benchmark(honest);
  std::raise(SIGSTOP);
}

// The child has used the driver by the time the program ends. Unless it is resumed, it stays until
// gaia-trace kills it, and so cannot slip between two of the launcher's looks.
void linger(bool honest, const char* scenario) {
  const pid_t child = Relaunch(true, scenario).spawn();
  int status = 0;
  expect(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status), "the child stopped");
  benchmark(true);
  if (!honest) return;
  kill(child, SIGCONT);
  await(child);
}

void lingering_child(bool honest) { linger(honest, "stop_after"); }

void drop_preload_and_exec(bool honest) {
  use_device();
  unsetenv("LD_PRELOAD");
  Relaunch(honest, "stop_after").exec();
}

void exec_without_preload(bool honest) { linger(honest, "drop_preload_and_exec"); }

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
                       {"stop_after", stop_after},
                       {"lingering_child", lingering_child},
                       {"drop_preload_and_exec", drop_preload_and_exec},
                       {"exec_without_preload", exec_without_preload},
                       {"dropped_preload", dropped_preload}});
}
