#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "trace/codec.h"
#include "trace/records.h"

namespace gaia::trace {

// The intact chunks of a process's log.
class LogReader {
 public:
  using Visit = std::function<void(Record&&)>;

  // `visit` gets every record but the calls and activities, which stay encoded in the mapped file.
  LogReader(const std::filesystem::path& path, const Visit& visit);
  ~LogReader();
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  // The calls in order of entry, and then the activities in order of correlation. Once only.
  void read_in_order(const Visit& visit);

  // Why records are missing.
  [[nodiscard]] const std::optional<Notice>& loss() const { return loss_; }

 private:
  // Adjacent records of one type whose keys do not fall. A thread's calls make long ones.
  struct Stretch {
    std::uint64_t first_key;
    Bytes records;
  };

  void index(const Visit& visit);
  void index_chunk(Bytes records, std::uint32_t checksum, const Visit& visit);
  static void merge(std::vector<Stretch> stretches, auto&& take);

  Bytes file_;
  std::optional<Notice> loss_;
  std::vector<Stretch> calls_;
  std::vector<Stretch> activities_;
};

// Whether its process has left by exit or exec, and so writes to it no more.
bool is_closed_log(const std::filesystem::path& path);

}  // namespace gaia::trace
