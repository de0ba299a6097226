#include "cli/render/track_writer.h"

#include <algorithm>

#include "cli/os/files.h"
#include "cli/os/terminal.h"
#include "cli/render/call_table.h"

namespace gaia::cli {
namespace {

using protozero::pbf_writer;

// Field numbers, from Perfetto's published schema.
constexpr int kTracePacket = 1;
namespace packet {
constexpr int kTimestamp = 8;
constexpr int kSequence = 10;
constexpr int kTrackEvent = 11;
constexpr int kInternedData = 12;
constexpr int kSequenceFlags = 13;
constexpr int kTrackDescriptor = 60;
constexpr int kClearsTables = 1;  // flags
constexpr int kNeedsTables = 2;
}  // namespace packet
namespace interned {
constexpr int kEventNames = 2;
constexpr int kAnnotationStrings = 29;
constexpr int kId = 1;  // of an entry
constexpr int kText = 2;
}  // namespace interned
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
constexpr int kNameId = 10;
constexpr int kTrack = 11;
constexpr int kCategories = 22;
constexpr int kFlows = 47;
constexpr int kTerminatingFlows = 48;
constexpr int kBegin = 1;  // types
constexpr int kEnd = 2;
}  // namespace event
namespace annotation {
constexpr int kInteger = 4;
constexpr int kDouble = 5;
constexpr int kName = 10;
constexpr int kStringId = 17;
}  // namespace annotation

}  // namespace

void TrackWriter::describe(pbf_writer& message, const Slice& slice) const {
  message.add_uint64(event::kNameId, names_.ids.at(slice.name));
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
      argument.add_uint64(annotation::kStringId, values_.ids.at(*text));
  }
}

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

TrackWriter::TrackWriter(std::ostream& out)
    : out_(out), names_{interned::kEventNames}, values_{interned::kAnnotationStrings} {
  write_packet([](pbf_writer& message) {
    message.add_uint32(packet::kSequenceFlags, packet::kClearsTables);
  });
  intern(names_, std::string(kExportMark));
}

void TrackWriter::intern(Interned& table, const std::string& text) {
  const auto [slot, is_new] = table.ids.try_emplace(text, table.ids.size() + 1);
  if (!is_new) return;
  write_packet([&, id = slot->second](pbf_writer& message) {
    message.add_uint32(packet::kSequenceFlags, packet::kNeedsTables);
    pbf_writer data(message, packet::kInternedData);
    pbf_writer entry(data, table.field);
    entry.add_uint64(interned::kId, id);
    entry.add_string(interned::kText, printable(text));
  });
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

TrackWriter::Track TrackWriter::add_track(Track parent, std::string name) {
  drawing::abridge(name);  // each of its rows repeats it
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
  intern(names_, slice.name);
  for (const auto& argument : slice.arguments) {
    if (const auto* const text = std::get_if<std::string>(&argument.second)) intern(values_, *text);
  }
  for (const int type : {event::kBegin, event::kEnd}) {
    write_packet([&](pbf_writer& message) {
      message.add_uint32(packet::kSequenceFlags, packet::kNeedsTables);
      message.add_uint64(packet::kTimestamp, type == event::kBegin ? start_ns : row->free_from_ns);
      pbf_writer track_event(message, packet::kTrackEvent);
      track_event.add_enum(event::kType, type);
      track_event.add_uint64(event::kTrack, row->id);
      if (type == event::kBegin) describe(track_event, slice);
    });
  }
}

}  // namespace gaia::cli
