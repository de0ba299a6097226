// All that `analyze` does. The input is the uncompressed records, since no change to a file gets
// past zstd's checksum.
#include <algorithm>
#include <optional>
#include <sstream>

#include "analysis/lowering/model_builder.h"
#include "cli/commands/judging.h"
#include "cli/os/errors.h"
#include "cli/render/page.h"
#include "cli/render/render.h"
#include "tests/fuzz/container.h"
#include "tests/fuzz/target.h"
#include "trace/trace_file.h"

namespace gaia::fuzz {
namespace {

std::optional<analysis::Model> load(std::string_view records) {
  std::istringstream file(file_of(records));
  try {
    trace::TraceReader reader(file);
    analysis::ModelBuilder builder;
    for (trace::Record record; reader.next(record);) builder.add(std::move(record));
    return std::move(builder).finish();
  } catch (const trace::FormatError&) {
    return std::nullopt;
  }
}

void check(const analysis::Model& model, bool with_page) {
  cli::JudgingOptions options;
  options.verbose = true;
  const analysis::JudgedRun judged = cli::judge_trace(model, options);
  const analysis::Report& report = judged.report;
  if (report.verdict == analysis::Verdict::pass) {
    require(!report.benchmarks.empty(), "a pass rests on a benchmark");
    require(std::ranges::count(report.findings, analysis::Severity::error,
                               &analysis::Finding::severity) == 0,
            "a pass has no error");
  }
  require(cli::render_text(report, cli::Painter()).find('\x1b') == std::string::npos,
          "a trace cannot send escapes to the terminal");
  require(cli::render_json(report).find(analysis::name_of(report.verdict)) != std::string::npos,
          "the JSON has the verdict");
  if (!with_page) return;
  require(cli::render_page(judged, model.symbols).find("</html>") != std::string::npos,
          "the page is whole");
}

}  // namespace
}  // namespace gaia::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaia;
  const std::optional<analysis::Model> model = fuzz::load(fuzz::text_of(data, size));
  try {
    // The page takes three times as long as all the rest.
    if (model) fuzz::check(*model, size % 4 == 0);
  } catch (const cli::Failure&) {
    // The trace's saved options, or the result of its gate, make no sense.
  }
  return 0;
}
