// Each command has a file, and a function that declares its options and gives what to do once they
// are parsed.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

namespace gaia::cli {

using Words = std::vector<std::string>;
// Gives the exit code, or throws Failure. `program` is empty for a command that takes none.
using Action = std::function<int(Words program)>;
using Declare = Action(CLI::App& app);

Declare declare_run, declare_verify, declare_gate, declare_analyze, declare_compare, declare_export,
    declare_summarize, declare_explain, declare_doctor;

}  // namespace gaia::cli
