// Joins the logs of a run into a trace: it sorts each process's calls, symbolises their stacks, and
// renumbers texts and stacks so that each is stored once.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "cli/record/symbolizer.h"
#include "trace/records.h"

namespace gaia::cli {

class Packer {
 public:
  using Sink = std::function<void(trace::Record&&)>;

  Packer(Sink out, Symbolizer& symbolizer) : out_(std::move(out)), symbolizer_(symbolizer) {}

  // Packs every log in the folder, in the order in which the processes began.
  void pack_folder(const std::filesystem::path& folder);

  // Beneath `root` lie copies of files, each at its original's absolute path. From now on the trace
  // names the originals.
  void name_originals(const std::filesystem::path& root) { copies_ = root.string() + '/'; }

 private:
  struct Log;

  void pack(Log& log);
  std::uint64_t number_of_digest(std::uint64_t digest);
  trace::TextId text(const std::string& value);
  trace::StackId stack(const trace::Stack& raw, const Log& log);

  Sink out_;
  Symbolizer& symbolizer_;
  std::string copies_;
  std::unordered_map<std::string, trace::TextId> texts_{{"", trace::TextId::none}};
  std::unordered_map<std::string, trace::StackId> stacks_;  // by their encoded frames
  std::unordered_map<std::uint64_t, std::uint64_t> digests_;
};

}  // namespace gaia::cli
