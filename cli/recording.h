// A trace in the making. Its records go to a private file and into a model at once, so what is
// judged is what is saved, and a later run can be planned from an earlier one.
#pragma once

#include <filesystem>
#include <fstream>

#include "analysis/model_builder.h"
#include "cli/launcher.h"
#include "cli/packer.h"
#include "trace/trace_file.h"

namespace gaia::cli {

class Recording {
 public:
  explicit Recording(Symbolizer& symbolizer);

  // `logs` may be empty, for a run without processes. `extras` are its notices and attachments.
  void add_run(trace::RunBegin begin, const std::filesystem::path& logs,
               std::vector<trace::Record> extras, trace::RunEnd end);

  // Runs the program under the shim, and adds that run. `attach` gives its attachments.
  using Attach = std::function<std::vector<trace::Record>(Outcome&)>;
  Outcome record(trace::RunBegin begin, const LaunchOptions& options, const Attach& attach);

  [[nodiscard]] const analysis::Model& model() const { return builder_.so_far(); }
  [[nodiscard]] const std::filesystem::path& folder() const { return workspace_.root(); }

  // Ends the trace. The destination may be /dev/null, or another run's as well.
  void save(const std::filesystem::path& destination);

 private:
  void add(trace::Record record);

  Workspace workspace_;
  std::filesystem::path path_ = workspace_.root() / "trace";
  std::ofstream file_{path_, std::ios::binary};
  trace::TraceWriter writer_{file_};
  analysis::ModelBuilder builder_;
  Packer packer_;
};

// What the shim sets out to collect.
std::vector<std::string> evidence_of(bool with_cupti);

}  // namespace gaia::cli
