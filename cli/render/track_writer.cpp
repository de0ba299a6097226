#include "cli/render/track_writer.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "cli/os/terminal.h"

namespace gaia::cli {
namespace {

using protozero::pbf_writer;

// Field numbers, from Perfetto's published schema.
constexpr int kTracePacket = 1;
namespace packet {
constexpr int kTimestamp = 8;
constexpr int kSequence = 10;
constexpr int kTrackEvent = 11;
constexpr int kTrackDescriptor = 60;
}  // namespace packet
namespace descriptor {
constexpr int kId = 1;
constexpr int kName = 2;
constexpr int kProcess = 3;
constexpr int kParent = 5;
constexpr int kPid = 1;  // of the process
constexpr int kProcessName = 6;
}  // namespace descriptor
namespace event {
constexpr int kAnnotations = 4;
constexpr int kType = 9;
constexpr int kTrack = 11;
constexpr int kCategories = 22;
constexpr int kName = 23;
constexpr int kFlows = 47;
constexpr int kTerminatingFlows = 48;
constexpr int kBegin = 1;  // types
constexpr int kEnd = 2;
}  // namespace event
namespace annotation {
constexpr int kInteger = 4;
constexpr int kDouble = 5;
constexpr int kString = 6;
constexpr int kName = 10;
}  // namespace annotation

void describe(pbf_writer& message, const Slice& slice) {
  message.add_string(event::kName, printable(slice.name));
  message.add_string(event::kCategories, slice.category);
  for (const std::uint64_t flow : slice.flows_out) message.add_fixed64(event::kFlows, flow);
  for (const std::uint64_t flow : slice.flows_in)
    message.add_fixed64(event::kTerminatingFlows, flow);
  for (const auto& [name, value] : slice.arguments) {
    pbf_writer argument(message, event::kAnnotations);
    argument.add_string(annotation::kName, name);
    if (const auto* const integer = std::get_if<std::int64_t>(&value))
      argument.add_int64(annotation::kInteger, *integer);
    if (const auto* const number = std::get_if<double>(&value))
      argument.add_double(annotation::kDouble, *number);
    if (const auto* const text = std::get_if<std::string>(&value))
      argument.add_string(annotation::kString, printable(*text));
  }
}

}  // namespace

void TrackWriter::write_packet(auto&& fill) {
  buffer_.clear();
  {
    pbf_writer trace(buffer_);
    pbf_writer message(trace, kTracePacket);
    message.add_uint32(packet::kSequence, 1);
    fill(message);
  }
  out_ << buffer_;
}

TrackWriter::Track TrackWriter::add_process(std::uint32_t pid, const std::string& name) {
  write_packet([&](pbf_writer& message) {
    pbf_writer track(message, packet::kTrackDescriptor);
    track.add_uint64(descriptor::kId, ++last_track_);
    pbf_writer process(track, descriptor::kProcess);
    process.add_int32(descriptor::kPid, static_cast<std::int32_t>(pid));
    process.add_string(descriptor::kProcessName, printable(name));
  });
  return last_track_;
}

TrackWriter::Track TrackWriter::describe_row(Track parent, const std::string& name) {
  write_packet([&](pbf_writer& message) {
    pbf_writer track(message, packet::kTrackDescriptor);
    track.add_uint64(descriptor::kId, ++last_track_);
    track.add_uint64(descriptor::kParent, parent);
    track.add_string(descriptor::kName, printable(name));
  });
  return last_track_;
}

TrackWriter::Track TrackWriter::add_track(Track parent, const std::string& name) {
  const Track id = describe_row(parent, name);
  tracks_[id] = {parent, name, {{id}}};
  return id;
}

void TrackWriter::add_slice(Track track, const Slice& slice) {
  const std::int64_t start_ns = std::max<std::int64_t>(slice.start_ns, 0);
  Rows& named = tracks_.at(track);
  auto row = std::ranges::find_if(named.rows,
                                  [&](const Row& each) { return each.free_from_ns <= start_ns; });
  if (row == named.rows.end())
    row = named.rows.insert(row, {describe_row(named.parent, named.name)});
  row->free_from_ns = std::max(start_ns, slice.end_ns);
  for (const int type : {event::kBegin, event::kEnd}) {
    write_packet([&](pbf_writer& message) {
      message.add_uint64(packet::kTimestamp, type == event::kBegin ? start_ns : row->free_from_ns);
      pbf_writer track_event(message, packet::kTrackEvent);
      track_event.add_enum(event::kType, type);
      track_event.add_uint64(event::kTrack, row->id);
      if (type == event::kBegin) describe(track_event, slice);
    });
  }
}

}  // namespace gaia::cli
