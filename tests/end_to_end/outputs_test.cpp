// The files that gaia-trace writes: what they may replace, and what they may hold.
#include <sstream>

#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/verdicts.h"
#include "trace/record_codec.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

void check_refused(const Workspace& workspace, const Command& arguments, const std::string& file,
                   const std::string& words) {
  const std::string before = workspace.read(file);
  const Outcome outcome = workspace.gaia(arguments);
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, words));
  CHECK(workspace.read(file) == before);
}

TEST_CASE("an output never replaces a file that is not gaia-trace's own of that kind") {
  const Workspace workspace;
  const Command all{"-o", "trace", "--json", "report", "--html", "page"};
  for (int run = 0; run < 2; ++run) {
    REQUIRE(workspace.gaia(joined({all, ending("return")})).exit_code == kPass);
    REQUIRE(workspace.gaia({"export", "-o", "export", "trace"}).exit_code == 0);
  }
  fs::copy_file(workspace.folder / "trace", workspace.folder / "input");
  workspace.write("notes", "{\n  \"schema\": 1,\n  \"verdict\": \"mine\"\n}\n");
  const std::map<std::string, std::vector<Command>> writers{
      {"trace", {{"-o", "@", "true"}, {"verify", "-o", "@", "true"}}},
      {"report", {{"--json", "@", "true"}, {"analyze", "--json", "@", "input"}}},
      {"page", {{"--html", "@", "true"}, {"compare", "--html", "@", "input", "input"}}},
      {"export", {{"export", "-o", "@", "input"}}}};
  for (const auto& [kind, commands] : writers) {
    for (const std::string file : {"notes", "trace", "report", "page", "export"}) {
      if (file == kind) continue;
      for (Command command : commands) {
        std::ranges::replace(command, std::string("@"), file);
        check_refused(workspace, command, file, "would overwrite " + file + ", which is no");
      }
    }
  }
}

TEST_CASE("an output never replaces an input of the same command") {
  const Workspace workspace;
  workspace.write("empty", "");
  fs::create_symlink("empty", workspace.folder / "link");
  fs::copy_file(program("endings"), workspace.folder / "bench");
  check_refused(workspace, {"-o", "bench", "./bench"}, "bench", "would overwrite the input");
  for (const Command& rest : {Command{"sh", "empty"}, Command{"true", "--config=./empty"},
                              Command{"sh", "link"}, Command{"--suppressions", "empty", "true"},
                              Command{"--claim", "(1) (s)", "--claim-file", "empty", "true"}}) {
    check_refused(workspace, joined({{"--json", "link"}, rest}), "empty",
                  "would overwrite the input");
  }
  check_refused(workspace, {"--json", "new", "--claim", "(1) (s)", "--claim-file", "./new", "true"},
                "new", "would overwrite the input");
  check_refused(workspace, {"-o", "new", "--html", "./new", "true"}, "new", "would both write");
}

TEST_CASE("gate's outputs spare other files, and its own inputs") {
  const Workspace workspace;
  workspace.write("notes", "mine");
  workspace.write("reference.py", "");
  workspace.write("graph.py", R"("""The functionalised graph of reference.py.""")");
  const auto gate = [](const std::string& option, const std::string& file) {
    return Command{"gate", "--python", "false", option, file, "reference.py", "graph.py"};
  };
  for (const std::string option : {"-o", "--json", "--html", "--emit-graph"}) {
    for (const std::string file : {"notes", "reference.py", "graph.py"})
      check_refused(workspace, gate(option, file), file, option + " would overwrite");
  }
  check_refused(workspace, {"gate", "--emit-graph", "notes", "reference.py"}, "notes", "no graph");
  const Outcome again =
      workspace.gaia({"gate", "--python", "false", "--emit-graph", "graph.py", "reference.py"});
  CHECK_FALSE(contains(again.err, "would overwrite"));
}

TEST_CASE("an empty file and a device take any output") {
  const Workspace workspace;
  workspace.write("empty", "");
  const Outcome outcome = workspace.gaia(
      joined({{"-o", "/dev/null", "--html", "/dev/null", "--json", "empty"}, ending("return")}));
  CHECK(outcome.exit_code == kPass);
  CHECK(contains(workspace.read("empty"), R"("verdict": "pass")"));
}

TEST_CASE("what the program writes under an output's name is kept") {
  const auto [option, exit_code] =
      GENERATE(table<std::string, int>({{"-o", kInconclusive}, {"--json", kUsage}}));
  Workspace workspace;
  workspace.use_temporary_folder();
  const Outcome outcome = workspace.gaia(joined(
      {{option, "results", "sh", "-c", R"("$@"; echo 42 >results)", "sh"}, ending("return")}));
  INFO(outcome.summary);
  CHECK(outcome.exit_code == exit_code);
  CHECK(workspace.read("results") == "42\n");
}

std::string records_of_trace(const Workspace& workspace) {
  std::istringstream file(workspace.read(kTraceName));
  trace::TraceReader reader(file);
  trace::Encoder encoded;
  for (trace::Record record; reader.next(record);) trace::encode(record, encoded);
  return {encoded.bytes().begin(), encoded.bytes().end()};
}

TEST_CASE("a trace holds no argument of a child, and of the output only the claimed figures") {
  const Workspace workspace;
  workspace.write("script", R"(echo "SECRET time: 1234.5 ms SECRET"
                               bash -c 'exec -a SECRET "$@"' bash "$@")");
  const Outcome outcome =
      workspace.report_of(tool_on(workspace, joined({{"sh", "script"}, ending("return")}),
                                  {"verify", "--reference", "true SECRET", "--claim",
                                   R"(.*time: (\S+) ms (\w+))", "--claim-unit", "ms"}));
  INFO(outcome.summary);
  CHECK(outcome.report.at("claims_us") == nlohmann::json{1234500});
  const std::string records = records_of_trace(workspace);
  CHECK(contains(records, "1234.5"));
  CHECK_FALSE(contains(records, "SECRET"));
}

}  // namespace
}  // namespace gaia::test
