// The bytes of each record. Saved traces must open for ever: where a field is added, its bytes go
// at the end of the type's line below, and nothing else here may change.
#include "trace/codec.h"

#include <fmt/core.h>

#include <set>
#include <sstream>

#include "tests/support/catch.h"
#include "trace/records.h"

namespace gaia::test {
namespace {

using namespace trace;

std::string encoded(const auto& value) {
  Encoder encoder;
  encoder.put(value);
  std::string digits;
  for (const std::uint8_t byte : encoder.bytes()) {
    digits += fmt::format("{}{:02x}", digits.empty() ? "" : " ", byte);
  }
  return digits;
}

template <class T>
T decoded(const std::string& digits) {
  std::vector<std::uint8_t> bytes;
  std::istringstream in(digits);
  for (unsigned byte = 0; in >> std::hex >> byte;) bytes.push_back(static_cast<std::uint8_t>(byte));
  Decoder decoder(bytes);
  T value{};
  decoder.get(value);
  REQUIRE(decoder.done());
  return value;
}

// A value and its bytes: tag, length, fields. Its fields all differ and none is zero, so bytes
// that survive decoding and encoding prove that each field was read into its place.
template <class Variant>
using Golden = std::vector<std::pair<Variant, std::string>>;

template <class Variant>
void check_golden(const Golden<Variant>& golden) {
  std::set<std::size_t> types;
  for (const auto& [value, bytes] : golden) {
    CHECK(encoded(value) == bytes);
    CHECK(encoded(decoded<Variant>(bytes)) == bytes);
    types.insert(value.index());
  }
  INFO("every type needs its golden bytes");
  CHECK(types.size() == std::variant_size_v<Variant>);
}

// The actions that are also a graph's nodes, under the same tags.
template <class Variant>
Golden<Variant> node_actions() {
  return {
      {Nothing{}, "00 00"},
      {Launch{.stream = 1,
              .kernel = TextId{2},
              .grid = {3, 4, 5},
              .block = {6, 7, 8},
              .shared_bytes = 9,
              .pointers = {10, 11},
              .attributes = {{.id = 12, .value = 13}},
              .early_events = {14},
              .persisting_bytes = 15,
              .arguments = 16},
       "01 14 01 02 03 04 05 06 07 08 09 02 0a 0b 01 02 0c 0d 01 0e 0f 10"},
      {Copy{.stream = 4,
            .to = 5,
            .from = 6,
            .bytes = 7,
            .to_memory = Memory::pageable,
            .from_memory = Memory::managed,
            .async = true},
       "02 07 04 05 06 07 02 03 01"},
      {Fill{.stream = 4, .to = 5, .bytes = 6, .memory = Memory::managed, .async = true},
       "03 05 04 05 06 03 01"},
      {HostFunction{.stream = 2, .token = 3}, "04 02 02 03"},
      {OtherWork{.stream = 2}, "05 01 02"},
      {EventRecord{.stream = 2, .event = 3, .external = true}, "06 03 02 03 01"},
      {EventWait{.stream = 2, .event = 3, .external = true}, "07 03 02 03 01"},
      {ExternalWait{.stream = 2}, "08 01 02"},
  };
}

TEST_CASE("every graph node has its golden bytes", "[codec]") {
  check_golden(node_actions<NodeAction>());
}

TEST_CASE("every action has its golden bytes", "[codec]") {
  Golden<Action> golden{
      {StreamStep{.stream = 2}, "09 01 02"},
      {GraphInstantiate{.executable = 2,
                        .graph = 3,
                        .nodes = {{.handle = 4, .action = OtherWork{6}, .after = {7}}},
                        .update = true,
                        .child_node = 8,
                        .cupti_id = 9},
       "0a 0d 02 03 01 06 04 05 01 06 01 07 01 08 09"},
      {GraphNodeUpdate{.executable = 2, .node = 3, .action = OtherWork{4}}, "0b 05 02 03 05 01 04"},
      {GraphNodeEnable{.executable = 2, .node = 3, .enabled = true}, "0c 03 02 03 01"},
      {GraphLaunch{.stream = 2, .executable = 3}, "0d 02 02 03"},
      {CaptureBegin{.stream = 2}, "0e 01 02"},
      {CaptureEnd{.stream = 2, .graph = 3}, "0f 02 02 03"},
      {HostFunctionRan{.token = 2}, "10 01 02"},
      {StreamCreate{.stream = 2, .non_blocking = true, .priority = -2, .cupti_id = 4},
       "11 04 02 01 03 04"},
      {EventCreate{.event = 2, .flags = 3, .shared = true}, "12 03 02 03 01"},
      {ContextCreate{.context = 3, .device = 2, .kind = ContextKind::green, .alias_of = 5},
       "13 04 03 04 02 05"},
      {Destroy{.kind = ObjectKind::executable, .handle = 5}, "14 02 04 05"},
      {Synchronize{.kind = ObjectKind::context, .handle = 3, .at_first_try = true},
       "15 03 02 03 01"},
      {ElapsedTime{.start = 2, .stop = 3, .milliseconds = 1}, "16 07 02 03 80 80 80 fc 03"},
      {ContextRecord{.context = 2, .event = 3}, "17 02 02 03"},
      {ContextWait{.context = 2, .event = 3}, "18 02 02 03"},
      {Allocate{.address = 2, .bytes = 3, .memory = Memory::pinned, .stream = 4},
       "19 04 02 03 01 04"},
      {Free{.address = 2, .stream = 3, .waits = true}, "1a 03 02 03 01"},
      {ValueWrite{.stream = 2, .address = 3, .value = 4}, "1b 03 02 03 04"},
      {ValueWait{
           .stream = 4, .address = 5, .value = 6, .comparison = Comparison::nor, .wide = true},
       "1c 05 04 05 06 03 01"},
      {CachePolicy{.stream = 2, .address = 3, .persisting_bytes = 4}, "1d 03 02 03 04"},
      {CacheReset{}, "1e 00"},
      {Unmodelled{}, "1f 00"},
      {ClockRead{.clock = Clock::cupti, .offset_ns = -3, .after_poll = true}, "20 03 03 05 01"},
      {RangeBegin{.name = TextId{2}, .id = 3, .domain = TextId{4}}, "21 03 02 03 04"},
      {RangeEnd{.id = 2, .domain = TextId{3}}, "22 02 02 03"},
      {ThreadSpawn{.thread = 2}, "23 01 02"},
      {ProfilerSwitch{.collecting = true, .subscriber = 2}, "24 02 01 02"},
      {Fence{}, "25 00"},
      {GateMark{.role = GateMark::Role::misplaced}, "26 01 02"},
  };
  for (const auto& entry : node_actions<Action>()) golden.push_back(entry);
  check_golden(golden);
}

TEST_CASE("every record has its golden bytes", "[codec]") {
  check_golden<Record>({
      {Text{.id = TextId{1}, .value = "ab"}, "00 04 01 02 61 62"},
      {Stack{.id = StackId{9},
             .frames = {{.kind = FrameKind::python,
                         .function = TextId{3},
                         .file = TextId{4},
                         .line = 5,
                         .module = TextId{6},
                         .offset = 7,
                         .function_offset = 8}},
             .fingerprint = 10},
       "01 0b 09 01 07 02 03 04 05 06 07 08 0a"},
      {Module{.path = TextId{2}, .build_id = "a"}, "02 03 02 01 61"},
      {Call{.header = {.entry = 1,
                       .span = 2,
                       .time_ns = -2,
                       .duration_ns = 4,
                       .cpu_ns = 5,
                       .thread = 6,
                       .context = 7,
                       .api = TextId{8},
                       .result = 9,
                       .stack = StackId{10}},
            .action = OtherWork{11}},
       "03 0e 0a 01 02 03 04 05 06 07 08 09 0a 05 01 0b"},
      {Activity{.kind = ActivityKind::fill,
                .correlation = -2,
                .start_ns = 2,
                .duration_ns = 5,
                .timed = true,
                .device = 6,
                .context_id = 7,
                .stream_id = 8,
                .graph_id = 9,
                .kernel = TextId{10},
                .grid = {11, 12, 13},
                .bytes = 14},
       "04 0e 02 03 04 05 01 06 07 08 09 0a 0b 0c 0d 0e"},
      {Thread{.id = 1, .handle = 2, .os_id = 3}, "05 03 01 02 03"},
      {Device{.ordinal = 1,
              .name = "a",
              .l2_bytes = 3,
              .memory_bytes = 4,
              .memory_bytes_per_second = 5},
       "06 06 02 01 61 03 04 05"},
      {Notice{.kind = NoticeKind::driver_missing, .value = 3, .text = "a"}, "07 04 02 03 01 61"},
      {ProcessBegin{.pid = 2, .parent_pid = 3, .time_ns = 2, .command = {"a"}},
       "08 06 02 03 04 01 01 61"},
      {ProcessEnd{}, "09 00"},
      {RunBegin{.role = "a",
                .command = {"b"},
                .evidence = {"c"},
                .provenance = {{.key = "d", .value = "e"}},
                .options = {{.key = "f", .value = "g"}}},
       "0a 14 01 61 01 01 62 01 01 63 01 04 01 64 01 65 01 04 01 66 01 67"},
      {RunEnd{.ending = Ending::timed_out, .code = 3}, "0b 02 02 06"},
      {Attachment{.name = "a", .content = "b"}, "0c 04 01 61 01 62"},
      {Payload{
           .entry = 2, .serial = 3, .to_host = true, .device_address = 4, .bytes = 5, .digest = 6},
       "0d 06 02 03 01 04 05 06"},
      // Once for each flag, so that no two can change places.
      {Difference{.process = 2,
                  .serial = 3,
                  .to_host = true,
                  .unwritten_bytes = 4,
                  .unwritten_offset = 5,
                  .addresses = 6,
                  .varying_words = 7,
                  .varying_offset = 8,
                  .values = {9, 10}},
       "0e 0f 02 03 01 00 04 05 00 06 07 08 02 09 0a 00 00"},
      {Difference{.by_digest = true}, "0e 0d 00 00 00 01 00 00 00 00 00 00 00 00 00"},
      {Difference{.is_padding = true}, "0e 0d 00 00 00 00 00 00 01 00 00 00 00 00 00"},
      {Difference{.follows_poison = true}, "0e 0d 00 00 00 00 00 00 00 00 00 00 00 01 00"},
      {Difference{.are_floats = true}, "0e 0d 00 00 00 00 00 00 00 00 00 00 00 00 01"},
      {EarlyRead{.clock = Clock::cupti, .time_ns = 2, .reading_ns = -3}, "0f 03 03 04 05"},
      {Figure{.process = 1,
              .entry = 2,
              .digits = 3,
              .exponent = -3,
              .unit_ns = 6,
              .column = 7,
              .column_size = 8,
              .columns = 9,
              .is_byte_rate = true},
       "10 09 01 02 03 05 06 07 08 09 01"},
      {Stirred{
           .process = 2,
           .first_entry = 3,
           .scope = Stirred::Scope::supplied_inputs,
           .start_entry = 4,
           .stop_entry = 5,
           .pieces = {{.piece = {.allocation = 6, .allocation_bytes = 7, .offset = 8, .bytes = 9},
                       .is_stirred = true,
                       .floats = 10,
                       .zeros = 11,
                       .nans = 12,
                       .changed = 13}}},
       "11 11 02 03 01 04 05 01 0a 04 06 07 08 09 01 0a 0b 0c 0d"},
  });
}

TEST_CASE("the actions that version 3 lengthened are read as version 2 wrote them", "[codec]") {
  const auto read = std::get<ClockRead>(decoded<Action>("20 01 03"));
  CHECK(std::tie(read.clock, read.offset_ns, read.after_poll) ==
        std::tuple(Clock::cupti, 0, false));
  const auto sync = std::get<Synchronize>(decoded<Action>("15 02 02 03"));
  CHECK(sync.handle == 3);
  CHECK_FALSE(sync.at_first_try);
}

TEST_CASE("the records that version 2 lengthened are read as version 1 wrote them", "[codec]") {
  const auto launch = std::get<Launch>(
      decoded<Action>("01 13 01 02 03 04 05 06 07 08 09 02 0a 0b 01 02 0c 0d 01 0e 0f"));
  CHECK(launch.persisting_bytes == 15);
  CHECK(launch.arguments == 0);
  const auto stack = std::get<Stack>(decoded<Record>("01 0a 09 01 07 02 03 04 05 06 07 08"));
  CHECK(stack.frames.at(0).function_offset == 8);
  CHECK(stack.fingerprint == 0);
}

bool count_from_zero(auto... values) {
  std::size_t next = 0;
  return ((static_cast<std::size_t>(values) == next++) && ...);
}

TEST_CASE("enumerators and special streams keep their numbers", "[codec]") {
  CHECK(count_from_zero(Handle{0}, kLegacyStream, kPerThreadStream));
  CHECK(count_from_zero(Memory::device, Memory::pinned, Memory::pageable, Memory::managed));
  CHECK(count_from_zero(ContextKind::primary, ContextKind::created, ContextKind::green));
  CHECK(count_from_zero(ObjectKind::stream, ObjectKind::event, ObjectKind::context,
                        ObjectKind::primary_context, ObjectKind::executable));
  CHECK(count_from_zero(Comparison::at_least, Comparison::equal, Comparison::any_bit,
                        Comparison::nor));
  CHECK(count_from_zero(Clock::monotonic, Clock::real_time, Clock::cpu, Clock::cupti,
                        Clock::timed_wait));
  CHECK(count_from_zero(GateMark::Role::drained_start, GateMark::Role::backlog_start,
                        GateMark::Role::misplaced));
  CHECK(count_from_zero(FrameKind::native, FrameKind::inlined, FrameKind::python));
  CHECK(count_from_zero(ActivityKind::kernel, ActivityKind::copy, ActivityKind::fill));
  CHECK(count_from_zero(Ending::exited, Ending::signalled, Ending::timed_out));
  using Kind = NoticeKind;
  CHECK(count_from_zero(Kind::driver_started, Kind::driver_failed, Kind::driver_missing,
                        Kind::launch_blocking, Kind::cupti_started, Kind::cupti_unavailable,
                        Kind::cupti_yielded, Kind::cupti_dropped, Kind::stacks_missing,
                        Kind::python_unknown, Kind::symbol_overridden, Kind::records_lost,
                        Kind::untraced_process, Kind::exited, Kind::entry_point_unknown,
                        Kind::not_poisoned, Kind::modules_watched, Kind::clock_kernel));
}

TEST_CASE("integers survive at their limits", "[codec]") {
  const auto check = []<class T>(T value, const std::string& bytes) {
    CHECK(encoded(value) == bytes);
    CHECK(decoded<T>(bytes) == value);
  };
  check(127U, "7f");
  check(128U, "80 01");
  check(-1, "01");
  check(std::numeric_limits<std::int32_t>::min(), "ff ff ff ff 0f");
  check(std::numeric_limits<std::uint64_t>::max(), "ff ff ff ff ff ff ff ff ff 01");
  check(std::numeric_limits<std::int64_t>::max(), "fe ff ff ff ff ff ff ff ff 01");
  check(std::numeric_limits<std::int64_t>::min(), "ff ff ff ff ff ff ff ff ff 01");
}

TEST_CASE("a record survives where its length needs another byte", "[codec]") {
  for (const std::size_t boundary : {128, 16384}) {
    for (std::size_t size = boundary - 8; size <= boundary; ++size) {
      CAPTURE(size);
      const Attachment attachment{"a", std::string(size, 'x') + "end"};
      const auto read = decoded<Attachment>(encoded(attachment));
      CHECK(read.name == attachment.name);
      CHECK(read.content == attachment.content);
    }
  }
}

TEST_CASE("fields that a later release adds are skipped", "[codec]") {
  // The inner struct's extra bytes must not be read as the outer one's next field.
  const auto run = decoded<RunBegin>("11 00 00 00 01 06 01 61 01 62 7e 7f 01 02 01 63 7e 7f");
  REQUIRE(run.provenance.size() == 1);
  CHECK(run.provenance[0].key == "a");
  CHECK(run.provenance[0].value == "b");
  REQUIRE(run.options.size() == 1);
  CHECK(run.options[0].key == "c");
}

TEST_CASE("fields that an earlier release lacks are zero", "[codec]") {
  // A reader passes the same record again and again.
  Record record = Notice{NoticeKind::exited, 5, "stale"};
  const std::vector<std::uint8_t> bytes{0x07, 0x01, 0x02};
  Decoder(bytes).get(record);
  const Notice& notice = std::get<Notice>(record);
  CHECK(notice.kind == NoticeKind::driver_missing);
  CHECK(notice.value == 0);
  CHECK(notice.text.empty());
}

TEST_CASE("malformed bytes are a format error", "[codec]") {
  const auto [fault, bytes] = GENERATE(table<std::string, std::string>({
      {"nothing", ""},
      {"an unknown tag", "7e 00"},
      {"a length past the end", "05 04 01 02 03"},
      {"a number that does not end", "05 01 80"},
      {"a number of eleven bytes", "05 0c 01 80 80 80 80 80 80 80 80 80 80 01"},
      {"a number too large for its field", "05 05 80 80 80 80 10"},
      {"a text past its record", "00 03 01 02 61 62"},
      {"a count far above its items", "01 0a 01 ff ff ff ff ff ff ff ff 7f"},
  }));
  INFO(fault);
  CHECK_THROWS_AS(decoded<Record>(bytes), FormatError);
}

}  // namespace
}  // namespace gaia::test
