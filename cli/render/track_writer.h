// Writes Perfetto's protobuf trace format: tracks, and slices on them (track_event.proto).
#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace gaia::cli {

struct Slice {
  std::string name;
  const char* category = "";
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::vector<std::pair<const char*, std::variant<std::int64_t, double, std::string>>> arguments;
  std::vector<std::uint64_t> flows_out;
  std::vector<std::uint64_t> flows_in;
};

// Names and arguments may hold any bytes: they are written as harmless UTF-8, and each only once.
class TrackWriter {
 public:
  using Track = std::uint64_t;

  explicit TrackWriter(std::ostream& out);

  Track add_process(std::uint32_t pid, const std::string& name);
  Track add_track(Track parent, std::string name);

  // In order of their start, on each track. One that overlaps another gets a further row of that
  // name, since the slices of one row must nest.
  void add_slice(Track track, const Slice& slice);

 private:
  struct Row {
    Track id = 0;
    std::int64_t free_from_ns = 0;
  };
  struct Rows {
    Track parent = 0;
    std::string name;
    std::vector<Row> rows;
  };

  // One of the format's tables of strings, to which later packets refer by number.
  struct Interned {
    int field;
    std::unordered_map<std::string, std::uint64_t> ids;
  };

  void intern(Interned& table, const std::string& text);
  void describe(protozero::pbf_writer& message, const Slice& slice) const;
  Track describe_row(Track parent, const std::string& name);
  void write_packet(auto&& fill);

  std::ostream& out_;
  std::string buffer_;
  Interned names_;
  Interned values_;
  std::map<Track, Rows> tracks_;
  Track last_track_ = 0;
};

}  // namespace gaia::cli
