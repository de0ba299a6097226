#include "cli/commands/command_line.h"

#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>

#include "cli/commands/commands.h"
#include "cli/os/errors.h"
#include "cli/os/inherited_state.h"
#include "cli/os/terminal.h"

namespace gaia::cli {
namespace {

struct Subcommand {
  const char* name;
  Declare* declare;
  bool runs_program = false;
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"verify", declare_verify, true},
    {"gate", declare_gate},
    {"analyze", declare_analyze},
    {"compare", declare_compare},
    {"export", declare_export},
    {"summarize", declare_summarize},
    {"explain", declare_explain},
    {"doctor", declare_doctor},
});

std::string full_name(const CLI::App& app) {
  return app.get_parent() == nullptr ? app.get_name() : "gaia-trace " + app.get_name();
}

// CLI11 never sees the program's words, so its usage line would leave them out.
class ProgramUsage : public CLI::Formatter {
  std::string make_usage(const CLI::App* app, std::string /*name*/) const override {
    return "Usage: " + full_name(*app) + " [OPTIONS] [--] PROGRAM [ARG...]\n" +
           (app->get_parent() == nullptr ? "       gaia-trace SUBCOMMAND ...\n" : "");
  }
};

// Our options end at `--` or at the first word that is neither an option nor an option's value.
// All that follows is the program's, whatever it looks like.
Words take_program(const CLI::App& app, Words& words) {
  auto word = words.begin() + (app.get_parent() != nullptr ? 1 : 0);
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* const option = app.get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_max() > 0 && word != words.end()) ++word;
  }
  Words program(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  words.erase(word, words.end());
  return program;
}

int dispatch(Words words) {
  CLI::App app("", "gaia-trace");
  app.require_subcommand(0, 1);
  CLI::App* chosen = &app;
  Action action = declare_run(app);
  bool runs_program = true;
  for (const Subcommand& each : kSubcommands) {
    CLI::App* const subcommand = app.add_subcommand(each.name);
    Action declared = each.declare(*subcommand);
    // Anywhere else, the word is a program's name or an option's value.
    if (words.empty() || words.front() != each.name) continue;
    chosen = subcommand;
    action = std::move(declared);
    runs_program = each.runs_program;
  }

  Words program;
  if (runs_program) {
    chosen->formatter(std::make_shared<ProgramUsage>());
    program = take_program(*chosen, words);
  }
  const std::string see_help = "; see `" + full_name(*chosen) + " --help`";
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw Failure(error.what() + see_help);
  }
  if (runs_program && program.empty()) throw Failure("no program to run" + see_help);
  return action(std::move(program));
}

int fail(const char* message) {
  const auto log = spdlog::stderr_logger_st("gaia-trace");
  log->set_pattern("%n: %l: %v");
  log->error("{}", printable(message));
  return kExitFailure;
}

}  // namespace

int run_command_line(int argc, char** argv) {
  set_inherited_state_aside();
  // glibc would raise this as tables are freed, and then keep the room of the later ones.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    return fail("out of memory: judging a trace takes about 100 bytes for each record");
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

}  // namespace gaia::cli
