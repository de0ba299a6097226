// Saving and reading a trace, whole and damaged.
#include "trace/trace_file.h"

#include <random>
#include <sstream>

#include "analysis/lowering/model_builder.h"
#include "cli/render/render.h"
#include "tests/support/catch.h"
#include "tests/unit/trace_builder.h"

namespace gaia::test {
namespace {

using namespace std::string_view_literals;
using namespace trace;
using Records = std::vector<Record>;

constexpr auto kHeader = "GAIATRACE\r\n\x1a\x03\0\0\0"sv;
constexpr std::size_t kVersionOffset = 12;
constexpr std::uint32_t kCorruptions = 3000;

std::string saved(const Records& records) {
  std::ostringstream out;
  TraceWriter writer(out);
  for (const Record& record : records) writer.write(record);
  writer.finish();
  return out.str();
}

Records read(const std::string& file) {
  std::istringstream in(file);
  TraceReader reader(in);
  Records records;
  for (Record record; reader.next(record);) records.push_back(record);
  return records;
}

std::string encoded(const Records& records) {
  Encoder encoder;
  for (const Record& record : records) encoder.put(record);
  return {encoder.bytes().begin(), encoder.bytes().end()};
}

std::string plain_records_of(const std::string& file) {
  std::string plain(1 << 16, 0);
  const std::size_t size = ZSTD_decompress(plain.data(), plain.size(), file.data() + kHeader.size(),
                                           file.size() - kHeader.size());
  REQUIRE(ZSTD_isError(size) == 0);
  return plain.substr(0, size);
}

// A sound file round any bytes, so that damage gets past zstd's checksum.
std::string file_of(const std::string& plain) {
  std::string frame(ZSTD_compressBound(plain.size()), 0);
  frame.resize(ZSTD_compress(frame.data(), frame.size(), plain.data(), plain.size(), 1));
  return std::string(kHeader) + frame;
}

struct Reading {
  std::string report;
  std::string refusal;  // the FormatError's message; any other exception fails the test
};

Reading analyze(const std::string& file) {
  try {
    std::istringstream in(file);
    TraceReader reader(in);
    analysis::ModelBuilder builder;
    for (Record record; reader.next(record);) builder.add(std::exchange(record, {}));
    const analysis::Model model = std::move(builder).finish();
    const analysis::Report report =
        analysis::judge_run(model.runs.front(), model.symbols, {}).report;
    return {.report = cli::render_text(report, {}) + cli::render_json(report)};
  } catch (const FormatError& error) {
    return {.refusal = error.what()};
  }
}

// Small, but with findings, a graph and device times, so that damage reaches much of the analysis.
Records small_trace() {
  TraceBuilder program;
  program.add(Device{0, "GPU", 1 << 20});
  const Handle side = program.side_stream();
  const Address input = program.buffer();
  const Handle graph = program.new_handle();
  const Handle event = program.record(side);
  program.call(GraphInstantiate{
      .executable = graph,
      .nodes = {{1, Launch{.kernel = program.text("pool")}, {}}, {2, EventRecord{0, event}, {0}}}});
  program.call(RangeBegin{program.text("step")});
  for (int i = 0; i < 2; ++i) {
    program.call(ClockRead{});
    program.launch(kLegacyStream, "flush");
    program.measure(kLegacyStream, [&] {
      program.upload(side, input);
      program.launch(side, "conv", {input});
      program.add(program.ran("conv", 5000));
      program.call(GraphLaunch{side, graph});
      program.call(ValueWrite{side, input, 1});
    });
    program.call(ValueWait{kLegacyStream, input, 1});
    program.sync_context();
    program.call(ClockRead{});
  }
  program.call(RangeEnd{});
  return program.records();
}

std::string corrupted(std::string bytes, std::uint32_t seed) {
  std::mt19937 random(seed);
  char& byte = bytes[random() % bytes.size()];
  // Small changes more often leave a record readable.
  const auto change = seed % 2 == 0 ? 1 + random() % 255 : 1U << random() % 8;
  byte = static_cast<char>(byte ^ static_cast<char>(change));
  return bytes;
}

TEST_CASE("a saved trace gives back its records", "[trace file]") {
  Records records = small_trace();
  SECTION("a small one") {}
  SECTION("with counters that fall and wrap") {
    for (const std::int64_t time : {std::numeric_limits<std::int64_t>::max(), std::int64_t{0},
                                    std::numeric_limits<std::int64_t>::min()}) {
      records.emplace_back(Call{{.entry = static_cast<std::uint64_t>(time), .time_ns = time}});
      records.emplace_back(Activity{.correlation = time, .start_ns = time});
    }
  }
  SECTION("with records that cross and exceed the reader's blocks") {
    std::mt19937 random(1);
    for (const std::size_t size : {100'000, 100'000, 500'000, 1}) {
      std::string noise(size, 0);
      for (char& byte : noise) byte = static_cast<char>(random());
      records.emplace_back(Attachment{"noise", noise});
    }
  }
  const bool same = encoded(read(saved(records))) == encoded(records);
  CHECK(same);
}

TEST_CASE("a file is its header and one frame, with counters as differences", "[trace file]") {
  const auto call = [](std::uint64_t entry, std::int64_t time) {
    return Call{{.entry = entry, .time_ns = time}};
  };
  const auto activity = [](std::int64_t correlation, std::int64_t start) {
    return Activity{.correlation = correlation, .start_ns = start};
  };
  const std::string file = saved({call(10, 500), activity(7, 900), call(12, 490), activity(8, 930),
                                  ProcessBegin{}, call(3, 600), activity(1, 950)});
  CHECK(file.starts_with(kHeader));
  CHECK(plain_records_of(file) ==
        encoded({call(10, 500), activity(7, 900), call(2, -10), activity(1, 30), ProcessBegin{},
                 call(3, 600), activity(1, 950)}));
}

TEST_CASE("a file that cannot be read says why", "[trace file]") {
  std::string file = saved(small_trace());
  SECTION("another kind of file") {
    CHECK(analyze("#!/bin/sh\necho hello\n").refusal == "it is not a trace written by gaia-trace");
  }
  SECTION("a newer version") {
    file[kVersionOffset] = static_cast<char>(kFormatVersion + 1);
    CHECK(analyze(file).refusal == "it has format version " + std::to_string(kFormatVersion + 1) +
                                       ", and this release reads up to " +
                                       std::to_string(kFormatVersion) + ": use a newer gaia-trace");
  }
  SECTION("data after the end") {
    CHECK(analyze(file + '\n').refusal == "it is damaged: other data follows the trace");
  }
  SECTION("an id that was never defined") {
    CHECK(analyze(saved({Module{TextId{1}}})).refusal == "it is damaged: an id has no definition");
  }
  SECTION("an id that skips one") {
    CHECK(analyze(saved({Text{TextId{2}}})).refusal == "it is damaged: an id is out of sequence");
  }
  SECTION("a call outside any process") {
    CHECK(analyze(saved({RunBegin{}, Call{}})).refusal ==
          "it is damaged: a record is out of place");
  }
}

TEST_CASE("a damaged file is refused before its first record is read", "[trace file]") {
  std::string file = saved(Records(100'000, Call{}));
  SECTION("cut short") { file.pop_back(); }
  SECTION("with a wrong checksum") { file.back() ^= 1; }
  std::istringstream in(file);
  CHECK_THROWS_AS(TraceReader(in), FormatError);
}

TEST_CASE("a trace is read from a pipe, which cannot be rewound", "[trace file]") {
  struct Pipe : std::streambuf {
    explicit Pipe(std::string& bytes) {
      setg(bytes.data(), bytes.data(), bytes.data() + bytes.size());
    }
  };
  std::string file = saved(small_trace());
  Pipe pipe(file);
  std::istream in(&pipe);
  TraceReader reader(in);
  std::size_t records = 0;
  for (Record record; reader.next(record);) ++records;
  CHECK(records == small_trace().size());
}

TEST_CASE("a list that would take gigabytes is refused by its count", "[trace file]") {
  // A stack with a hundred million frames, which need only a byte each in the file.
  const std::string stack("\x01\x06\x01\x80\xc2\xd7\x2f\x00"sv);
  CHECK(analyze(file_of(stack)).refusal == "it is damaged: a list is too long");
}

TEST_CASE("every truncation of a file is refused", "[trace file]") {
  const std::string file = saved(small_trace());
  REQUIRE(analyze(file).refusal.empty());
  for (std::size_t size = 0; size < file.size(); ++size) {
    CAPTURE(size);
    REQUIRE(
        analyze(file.substr(0, size)).refusal ==
        (size < kVersionOffset ? "it is not a trace written by gaia-trace" : "it is cut short"));
  }
}

TEST_CASE("every truncation of the records is refused", "[trace file]") {
  const std::string plain = plain_records_of(saved(small_trace()));
  REQUIRE(analyze(file_of(plain)).refusal.empty());
  for (std::size_t size = 0; size < plain.size(); ++size) {
    CAPTURE(size);
    REQUIRE(!analyze(file_of(plain.substr(0, size))).refusal.empty());
  }
}

TEST_CASE("a corrupted file is refused, or gives the same report", "[trace file]") {
  const std::string file = saved(small_trace());
  const std::string report = analyze(file).report;
  REQUIRE(!report.empty());
  for (std::uint32_t seed = 0; seed < kCorruptions; ++seed) {
    CAPTURE(seed);
    const Reading reading = analyze(corrupted(file, seed));
    if (reading.refusal.empty()) REQUIRE(reading.report == report);
  }
}

TEST_CASE("corrupted records are refused or judged", "[trace file]") {
  const std::string plain = plain_records_of(saved(small_trace()));
  std::uint32_t judged = 0;
  for (std::uint32_t seed = 0; seed < kCorruptions; ++seed) {
    CAPTURE(seed);
    Reading reading;
    REQUIRE_NOTHROW(reading = analyze(file_of(corrupted(plain, seed))));
    judged += reading.report.empty() ? 0 : 1;
  }
  // Both the reader and the analysis must have met damage.
  CHECK(judged > kCorruptions / 10);
  CHECK(judged < kCorruptions - kCorruptions / 10);
}

}  // namespace
}  // namespace gaia::test
