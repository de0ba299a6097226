// gaia-trace doctor: what this machine lacks, and the remedy. All but Python is read from two
// traced runs of the self-test, so it is what a real run would find.
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "analysis/report/formats.h"
#include "cli/commands/shared_options.h"
#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/os/terminal.h"
#include "cli/record/environment.h"
#include "cli/record/provenance.h"
#include "cli/record/recording.h"

namespace gaia::cli {
namespace {

using trace::NoticeKind;

constexpr double kPatienceSeconds = 120;
constexpr std::size_t kLastLineBytes = 400;
constexpr std::uint64_t kFirstDriverWithParameters = 12040;

// It stops short of the GPU, which the self-test has tried.
constexpr const char* kPythonProbe = R"(
import sys
known = (3, 10) <= sys.version_info[:2] <= (3, 14) and sys.implementation.name == "cpython"
try:
    import torch
    found = "{} {}".format("cuda" if torch.version.cuda else "cpu", torch.__version__)
except Exception as error:
    found = "none " + " ".join(str(error).split())[:200]
print(sys.version.split()[0], int(known), found)
)";

class Doctor {
 public:
  // Gives whether nothing has failed.
  bool examine(const std::string& python) {
    if (has_shim()) {
      ok("install", fmt::format("gaia-trace {} in {}", GAIA_VERSION,
                                private_folder().parent_path().parent_path().string()));
      examine_gpu();
    } else {
      fail("install", "this build has no shim, and can only analyze saved traces",
           "build again with the headers of a CUDA toolkit and CUPTI, or install the wheel");
    }
    examine_python(python);
    return is_healthy_;
  }

 private:
  void print(Style style, const char* status, const char* subject, const std::string& finding,
             std::string_view remedy) {
    fmt::print("{}  {:<10}{}\n", paint_(style, padded(status, 4)), subject, printable(finding));
    if (!remedy.empty()) fmt::print("{:<16}fix: {}\n", "", remedy);
    std::fflush(stdout);
  }
  void ok(const char* subject, const std::string& finding) {
    print(Style::green, "ok", subject, finding, "");
  }
  void warn(const char* subject, const std::string& finding, std::string_view remedy) {
    print(Style::yellow, "warn", subject, finding, remedy);
  }
  void fail(const char* subject, const std::string& finding, std::string_view remedy) {
    print(Style::red, "FAIL", subject, finding, remedy);
    is_healthy_ = false;
  }

  const analysis::Run& trace(std::vector<std::string> command) {
    const LaunchOptions launch{.command = std::move(command),
                               .timeout_seconds = kPatienceSeconds,
                               .output_file = output_,
                               .without_input = true};
    if (recording_
            .record({"trace"}, launch,
                    [](Outcome& /*outcome*/) { return std::vector<trace::Record>(); })
            .interruption != 0)
      throw Failure("interrupted");
    return recording_.model().runs.back();
  }

  [[nodiscard]] std::string last_line() const { return last_line_of(output_, kLastLineBytes); }

  void examine_gpu() {
    if (!driver_is_installed()) {
      return fail("driver", "libcuda.so.1 cannot be loaded",
                  "install NVIDIA's driver; in a container, start it with --gpus all. `analyze` "
                  "works without one");
    }
    const std::string self_test = private_folder() / "self-test";
    const analysis::Run& honest = trace({self_test, "honest"});
    if (honest.processes.empty()) {
      return fail("install", "the shim recorded nothing: " + last_line(),
                  "see that TMPDIR is writable, and that nothing strips LD_PRELOAD");
    }
    if (!examine_driver(honest.processes.front())) return;
    examine_cupti(honest.processes.front());
    if (!honest.succeeded()) {
      return fail("self-test", "the benchmark did not run: " + last_line(),
                  "see with nvidia-smi that the GPU has free memory, and is not in exclusive use");
    }
    const analysis::Report sound =
        analysis::judge_run(honest, recording_.model().symbols, {}).report;
    const analysis::Report flawed =
        analysis::judge_run(trace({self_test, "missing-wait"}), recording_.model().symbols, {})
            .report;
    if (sound.verdict == analysis::Verdict::pass && flawed.verdict == analysis::Verdict::reject &&
        flawed.findings.front().rule == analysis::Rule::early_start) {
      return ok("self-test", "a missing stream wait is rejected, and its honest twin passes");
    }
    fail("self-test",
         fmt::format("the honest benchmark gets `{}`, and the one with a missing wait `{}`{}",
                     name_of(sound.verdict), name_of(flawed.verdict),
                     sound.causes.empty() ? "" : ": " + sound.causes.front().message),
         "unset CUDA_LAUNCH_BLOCKING and LD_PRELOAD, and stop any other profiler; if it stays, "
         "this is a fault of gaia-trace");
  }

  bool examine_driver(const analysis::Process& process) {
    constexpr std::uint32_t kNoDevice = 100;
    const trace::Notice* const started = process.notice(NoticeKind::driver_started);
    if (started == nullptr) {
      const trace::Notice* const failed = process.notice(NoticeKind::driver_failed);
      const auto result = static_cast<std::uint32_t>(failed != nullptr ? failed->value : 0);
      if (result == kNoDevice) {
        fail("GPU", "the driver finds no GPU",
             "check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists one");
      } else {
        fail("driver", "it does not start: " + analysis::result_text(result),
             "take the toolkit's stubs folder out of LD_LIBRARY_PATH; after a driver update, "
             "reboot");
      }
      return false;
    }
    const std::string version =
        fmt::format("for CUDA {}.{}", started->value / 1000, started->value % 1000 / 10);
    if (started->value >= kFirstDriverWithParameters) {
      ok("driver", version);
    } else {
      warn("driver",
           version + ", which does not give kernels' parameters to the rules about buffers",
           "update it to 550 or later");
    }
    for (const trace::Device& device : process.devices) {
      ok("GPU", fmt::format("{}: {}, with {} of L2", device.ordinal, device.name,
                            analysis::size_text(device.l2_bytes)));
    }
    return true;
  }

  void examine_cupti(const analysis::Process& process) {
    const trace::Notice* const started = process.notice(NoticeKind::cupti_started);
    if (started != nullptr && process.device_kernels > 0) return ok("CUPTI", started->text);
    const trace::Notice* const missing = process.notice(NoticeKind::cupti_unavailable);
    warn(
        "CUPTI",
        (missing != nullptr ? missing->text : "it saw no kernel") +
            ", so runs go on as --light, without device times",
        "install the CUDA toolkit or NVIDIA's CUPTI wheel, or name a libcupti in GAIA_TRACE_CUPTI");
  }

  // C++ programs need no Python, so nothing here fails.
  void examine_python(const std::string& python) {
    try {
      const Workspace workspace;
      run_traced({.command = {python, "-c", kPythonProbe},
                  .timeout_seconds = kPatienceSeconds,
                  .output_file = output_,
                  .without_input = true,
                  .without_shim = true},
                 workspace.root());
    } catch (const Failure& failure) {
      return warn("Python", failure.what(), "`gate` needs one: name it with --python");
    }
    std::istringstream answer(last_line());
    std::string version;
    bool is_known = false;
    std::string build;
    std::string detail;
    if (!std::getline(answer >> version >> is_known >> build >> std::ws, detail)) {
      return warn("Python", python + " does not run: " + last_line(),
                  "`gate` needs one: name it with --python");
    }
    if (is_known) {
      ok("Python", version);
    } else {
      warn("Python", version + ", whose frames and clocks cannot be read",
           "use CPython 3.10 to 3.14: with any other, no run passes");
    }
    if (build == "cuda") return ok("PyTorch", detail);
    warn("PyTorch", build == "cpu" ? detail + " is built without CUDA" : detail,
         "`gate` needs it: pip install torch, or name another interpreter with --python");
  }

  Painter paint_{STDOUT_FILENO};
  Symbolizer symbolizer_;
  Recording recording_{symbolizer_};
  std::filesystem::path output_ = recording_.folder() / "output";
  bool is_healthy_ = true;
};

}  // namespace

Action declare_doctor(CLI::App& app) {
  app.description(
      "Checks the driver, the GPU, CUPTI and Python, and traces a small benchmark. Exits 1 if a "
      "check fails.");
  app.footer("Example:\n  gaia-trace doctor --python .venv/bin/python");
  const auto python = std::make_shared<std::string>("python3");
  app.add_option("--python", *python, "The interpreter to check")->capture_default_str();
  return [python](const Words& /*program*/) { return Doctor().examine(*python) ? 0 : 1; };
}

}  // namespace gaia::cli
