// Reads a manifest, and takes each line's files the moment the line arrives. It has a thread of its
// own, since judging a trace or printing a result can take seconds.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "cli/commands/gate/backlog.h"
#include "cli/os/descriptor.h"

namespace gaia::cli {

struct ManifestEntry {
  Json id;
  std::string fault;  // empty where its job is in the backlog
};

// "-" is stdin.
Descriptor open_manifest(const std::string& path);

class Manifest {
 public:
  // Paths are taken from `base`, and options that a line leaves out from `defaults`.
  Manifest(int source, std::filesystem::path base, Json defaults, Backlog& backlog);
  ~Manifest();
  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;

  // Readable where `take` has news.
  [[nodiscard]] int descriptor() const { return news_.get(); }
  // The entries since the last call. Throws Failure where the whole manifest is unusable.
  std::deque<ManifestEntry> take();
  [[nodiscard]] bool is_exhausted() const { return is_exhausted_; }

 private:
  void read_lines(int source);
  void admit(const std::string& line, WallTime arrival);
  Job job_of(const Json& entry, const Json& id, WallTime arrival);

  // The reading thread's.
  std::filesystem::path base_;
  Json defaults_;
  Backlog& backlog_;
  std::set<std::string> ids_;
  std::size_t line_number_ = 0;
  bool has_entries_ = false;

  std::mutex mutex_;  // for the next three
  std::deque<ManifestEntry> entries_;
  std::exception_ptr failure_;
  bool has_ended_ = false;

  bool is_exhausted_ = false;
  std::atomic<bool> is_stopping_ = false;
  Descriptor news_;
  Descriptor stop_;
  std::thread thread_;
};

}  // namespace gaia::cli
