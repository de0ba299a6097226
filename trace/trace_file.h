// The saved trace: a magic string, the format version, and the records in one zstd frame.
#pragma once

#include <zstd.h>

#include <cstdint>
#include <istream>
#include <memory>
#include <ostream>
#include <vector>

#include "trace/codec.h"
#include "trace/records.h"

namespace gaia::trace {

inline constexpr std::uint32_t kFormatVersion = 3;

// Counters and times are stored as differences from the previous record of their type.
class DeltaCoder {
 public:
  void to_deltas(Record& record);
  void from_deltas(Record& record);

 private:
  void for_each_counter(Record& record, auto&& code);

  std::uint64_t entry_ = 0;
  std::int64_t call_time_ = 0;
  std::int64_t correlation_ = 0;
  std::int64_t activity_time_ = 0;
};

class TraceWriter {
 public:
  explicit TraceWriter(std::ostream& out);

  void write(Record record);
  // Ends the frame. The caller checks the stream for errors.
  void finish();

 private:
  void compress(ZSTD_EndDirective directive);

  std::ostream& out_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_;
  std::vector<char> compressed_;
  Encoder encoder_;
  DeltaCoder deltas_;
};

// Throws FormatError, with a message for the user, on anything but a whole and valid trace.
class TraceReader {
 public:
  explicit TraceReader(std::istream& in);

  // Gives false after the last record. Every id in a record that it gives has been defined.
  bool next(Record& record);

 private:
  [[nodiscard]] Bytes unread() const { return Bytes(plain_).subspan(position_); }
  void check_frame();
  void decompress_until(std::size_t bytes);
  void check_ids(const Record& record);

  std::istream& in_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_;
  std::vector<char> compressed_;
  ZSTD_inBuffer input_{};
  bool frame_ended_ = false;
  std::vector<std::uint8_t> plain_;
  std::size_t position_ = 0;
  DeltaCoder deltas_;
  std::uint32_t texts_ = 0;
  std::uint32_t stacks_ = 0;
};

}  // namespace gaia::trace
