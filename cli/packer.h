// Joins the logs of a run into a trace: it sorts each process's calls, symbolises their stacks, and
// renumbers texts and stacks so that each is stored once.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>

#include "cli/symbolizer.h"
#include "trace/trace_file.h"

namespace gaia::cli {

class Packer {
 public:
  explicit Packer(trace::TraceWriter& out) : out_(out) {}

  // Packs every log in the folder, in the order in which the processes began.
  void pack_folder(const std::filesystem::path& folder);

 private:
  struct Log;

  void pack(Log& log);
  trace::TextId text(const std::string& value);
  trace::StackId stack(const trace::Stack& raw, const Log& log);

  trace::TraceWriter& out_;
  Symbolizer symbolizer_;
  std::unordered_map<std::string, trace::TextId> texts_{{"", trace::TextId::none}};
  std::unordered_map<std::string, trace::StackId> stacks_;  // by their encoded frames
};

}  // namespace gaia::cli
