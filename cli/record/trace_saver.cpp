#include "cli/record/trace_saver.h"

#include <fmt/core.h>

#include "cli/os/files.h"

namespace gaia::cli {

std::optional<std::string> TraceSaver::save() {
  const Spool& trace = recording_.finish();
  int error = destination_.save(trace);
  // The logs take several times the room that their trace needs.
  if (is_out_of_space(error) && on_one_disk(destination_.path(), recording_.folder())) {
    recording_.drop_logs();
    error = destination_.save(trace);
  }
  if (error == 0) {
    recording_.remove_files();
    return std::nullopt;
  }
  std::string message = fmt::format("cannot write {}: {}", destination_.path().string(),
                                    std::generic_category().message(error));
  if (const auto kept = recording_.keep_files()) {
    destination_.keep_note();
    message += "; `gaia-trace analyze` can read " + kept->string();
  }
  return message;
}

}  // namespace gaia::cli
