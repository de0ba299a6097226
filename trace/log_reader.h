#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "trace/codec.h"
#include "trace/records.h"

namespace gaia::trace {

// The log of a process that has ended.
class LogReader {
 public:
  explicit LogReader(const std::filesystem::path& path);
  ~LogReader();
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  // Visits the records of every intact chunk, with their bytes, which live as long as the reader.
  void for_each(const std::function<void(Record&, Bytes)>& visit);

  // Why records are missing, or empty. Complete after `for_each`.
  [[nodiscard]] const std::string& loss() const { return loss_; }

 private:
  void read_chunk(Bytes records, std::uint32_t checksum,
                  const std::function<void(Record&, Bytes)>& visit);

  Bytes file_;
  std::string loss_;
};

}  // namespace gaia::trace
