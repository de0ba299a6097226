// A trace in the making. Its records go to a private file and into a model at once, so what is
// judged is what is saved, and a later run can be planned from an earlier one.
#pragma once

#include <filesystem>
#include <ostream>

#include "analysis/lowering/model_builder.h"
#include "cli/os/workspace.h"
#include "cli/record/journal.h"
#include "cli/record/launcher.h"
#include "cli/record/packer.h"
#include "cli/record/printed_text.h"
#include "cli/record/spool.h"
#include "trace/trace_file.h"

namespace gaia::cli {

class Recording {
 public:
  explicit Recording(Symbolizer& symbolizer);

  // A run that was made elsewhere. `logs` may be empty, for a run without processes. `extras` are
  // its notices and attachments.
  void add_run(trace::RunBegin begin, const std::filesystem::path& logs,
               std::vector<trace::Record> extras, trace::RunEnd end);
  // For the runs that are added from now on; see Packer.
  void name_originals(const std::filesystem::path& root) { packer_.name_originals(root); }

  // Runs the program under the shim, and adds that run. `attach` gives its attachments.
  using Attach = std::function<std::vector<trace::Record>(Outcome&)>;
  // `choose_figures` gives what is kept of a process's output; without it, nothing is.
  using ChooseFigures = std::function<std::vector<trace::Figure>(
      const analysis::Process&, const analysis::Symbols&, const PrintedText&)>;
  Outcome record(trace::RunBegin begin, const LaunchOptions& options, const Attach& attach,
                 const ChooseFigures& choose_figures = {});
  // The same in steps, for runs that are made side by side. One that is not added is dropped.
  std::filesystem::path begin_run(trace::RunBegin& begin, const LaunchOptions& options);
  void add_ended_run(trace::RunBegin begin, const std::filesystem::path& logs, Outcome& outcome,
                     const Attach& attach, const ChooseFigures& choose_figures);
  // Adds a run without processes, for what was worked out from the runs before it.
  void record_results(trace::RunBegin begin, std::vector<trace::Record> results);

  // After the last run.
  void add_source_lines(std::vector<trace::Attachment> lines);

  [[nodiscard]] const analysis::Model& model() const { return builder_.so_far(); }
  [[nodiscard]] const std::filesystem::path& folder() const { return workspace_.root(); }

  // Ends the trace, and gives its bytes.
  const Spool& finish();

  // After `finish`. This frees room on the disk.
  void drop_logs() { journal_.drop_runs(); }
  // Leaves behind what `analyze` can read, if anything, and gives its path.
  std::optional<std::filesystem::path> keep_files();
  void remove_files() { workspace_.remove(); }

 private:
  void add(trace::Record&& record);
  void end_run(std::vector<trace::Record> extras, trace::RunEnd end);

  Workspace workspace_;
  Journal journal_{workspace_.root()};
  Spool spool_{workspace_.root() / "spool"};
  std::ostream stream_{&spool_};
  trace::TraceWriter writer_{stream_};
  analysis::ModelBuilder builder_;
  Packer packer_;
};

// What the shim sets out to collect.
std::vector<std::string> evidence_of(bool with_cupti);

}  // namespace gaia::cli
