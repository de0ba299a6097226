#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "trace/codec.h"
#include "trace/records.h"

namespace gaia::trace {

// A record, still encoded in the mapped log.
struct LogEntry {
  Bytes encoded;
  const std::uint8_t* repeat = nullptr;  // a RepeatedLaunch that amends it

  [[nodiscard]] Record decode() const;
};

// The log of a process that has ended.
class LogReader {
 public:
  explicit LogReader(const std::filesystem::path& path);
  ~LogReader();
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  // Visits the records of every intact chunk, with their entries, which live as long as the reader.
  void for_each(const std::function<void(Record&, LogEntry)>& visit);

  // Why records are missing, or empty. Complete after `for_each`.
  [[nodiscard]] const std::string& loss() const { return loss_; }

 private:
  void read_chunk(Bytes records, std::uint32_t checksum,
                  const std::function<void(Record&, LogEntry)>& visit);

  Bytes file_;
  std::string loss_;
  std::map<std::pair<std::uint32_t, StackId>, Bytes> last_launches_;  // by thread and stack
};

}  // namespace gaia::trace
