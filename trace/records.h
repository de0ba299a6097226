// The records of a trace. A file is a list of runs, and a run a list of processes:
//
//   RunBegin (ProcessBegin ... Call* Activity* ProcessEnd)* (Attachment | Difference | Figure)*
//   RunEnd
//
// A Text or Stack is defined before its first use, and ids count up from 1 through the file.
// A process's calls are in order of entry.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "trace/actions.h"

namespace gaia::trace {

struct Text {
  TextId id{};
  std::string value;
  static auto fields(auto& r) { return std::tie(r.id, r.value); }
};

enum class FrameKind : std::uint8_t { native, inlined, python };

struct Frame {
  FrameKind kind{};
  TextId function{};
  TextId file{};
  std::uint32_t line = 0;
  TextId module{};
  std::uint64_t offset = 0;           // of the return address, as the module's ELF file numbers it
  std::uint64_t function_offset = 0;  // tells functions apart in a stripped binary
  static auto fields(auto& r) {
    return std::tie(r.kind, r.function, r.file, r.line, r.module, r.offset, r.function_offset);
  }
  bool operator==(const Frame&) const = default;
};

// Names a stack in every run of a program, wherever its modules are loaded. 0 where unknown.
using Fingerprint = std::uint64_t;

struct Stack {
  StackId id{};
  std::vector<Frame> frames;  // innermost first
  Fingerprint fingerprint = 0;
  static auto fields(auto& r) { return std::tie(r.id, r.frames, r.fingerprint); }
};

struct Module {
  TextId path{};
  std::string build_id;  // hexadecimal; empty where it has none
  static auto fields(auto& r) { return std::tie(r.path, r.build_id); }
};

struct CallHeader {
  // Entries and exits draw from one counter a process. Calls whose spans overlap are unordered.
  std::uint64_t entry = 0;
  std::uint64_t span = 0;    // exit - entry
  std::int64_t time_ns = 0;  // CLOCK_MONOTONIC at entry
  std::uint64_t duration_ns = 0;
  std::uint64_t cpu_ns = 0;  // this thread's CPU time outside CUDA since its previous call
  std::uint32_t thread = 0;
  Handle context = 0;
  TextId api{};
  std::uint32_t result = 0;  // CUresult
  StackId stack{};
  static auto fields(auto& r) {
    return std::tie(r.entry, r.span, r.time_ns, r.duration_ns, r.cpu_ns, r.thread, r.context, r.api,
                    r.result, r.stack);
  }
  [[nodiscard]] std::uint64_t exit() const { return entry + span; }
};

// A call that does several things, such as a batch of copies, gives several with the same header.
struct Call {
  CallHeader header;
  Action action;
  static auto fields(auto& r) { return std::tie(r.header, r.action); }
};

enum class ActivityKind : std::uint8_t { kernel, copy, fill };

// What the device ran, as CUPTI tells it.
struct Activity {
  ActivityKind kind{};
  std::int64_t correlation = 0;  // rises with the submitting calls
  std::int64_t start_ns = 0;     // CLOCK_MONOTONIC
  std::uint64_t duration_ns = 0;
  bool timed = false;
  std::uint32_t device = 0;
  std::uint32_t context_id = 0;
  std::uint32_t stream_id = 0;
  std::uint32_t graph_id = 0;
  TextId kernel{};
  Dimensions grid{};
  std::uint64_t bytes = 0;
  static auto fields(auto& r) {
    return std::tie(r.kind, r.correlation, r.start_ns, r.duration_ns, r.timed, r.device,
                    r.context_id, r.stream_id, r.graph_id, r.kernel, r.grid, r.bytes);
  }
};

// What one copy between the host and a device carried, in `verify`'s untimed runs.
struct Payload {
  std::uint64_t entry = 0;   // of the call that submitted it
  std::uint64_t serial = 0;  // counts copies as they are submitted: a call may make several
  bool to_host = false;
  Address device_address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t digest = 0;  // XXH3
  static auto fields(auto& r) {
    return std::tie(r.entry, r.serial, r.to_host, r.device_address, r.bytes, r.digest);
  }
};

// How the untimed runs disagree on one copy. The launcher works this out while it still has their
// bytes. The copy is named as the first of those runs has it.
struct Difference {
  std::uint32_t process = 0;  // counts that run's processes from 0
  std::uint64_t serial = 0;
  bool to_host = false;
  bool by_digest = false;  // the bytes were not kept, so offsets and counts are unknown

  std::uint64_t unwritten_bytes = 0;  // hold each run's own poison
  std::uint64_t unwritten_offset = 0;
  bool is_padding = false;  // they lie as a struct's padding would

  std::uint64_t addresses = 0;      // 8-byte words that differ, and are an address in each run
  std::uint64_t varying_words = 0;  // the other 4-byte words that differ
  std::uint64_t varying_offset = 0;
  std::vector<std::uint32_t> values;  // at that offset, in each run
  bool follows_poison = false;
  bool are_floats = false;  // by their looks
  static auto fields(auto& r) {
    return std::tie(r.process, r.serial, r.to_host, r.by_digest, r.unwritten_bytes,
                    r.unwritten_offset, r.is_padding, r.addresses, r.varying_words,
                    r.varying_offset, r.values, r.follows_poison, r.are_floats);
  }
};

// A read of a clock before the process used CUDA. It has no stack and no thread.
struct EarlyRead {
  Clock clock{};
  std::int64_t time_ns = 0;
  std::int64_t reading_ns = 0;
  static auto fields(auto& r) { return std::tie(r.clock, r.time_ns, r.reading_ns); }
};

// A number that a process printed, and that may be the time of something that it timed.
struct Figure {
  std::uint32_t process = 0;  // counts the run's processes from 0
  std::uint64_t entry = 0;    // it was printed before the call with this number
  std::uint64_t digits = 0;   // 12.50 is 1250 and -2
  std::int32_t exponent = 0;
  std::uint32_t unit_ns = 0;  // 0 where the text gives no unit
  // Figures that stand in the same place of like lines form a column.
  std::uint32_t column = 0;
  std::uint32_t column_size = 0;  // how many different figures it has
  std::uint32_t columns = 0;      // how many there are like it: with a unit, whole, or neither
  bool is_byte_rate = false;      // no time, but bytes a second
  static auto fields(auto& r) {
    return std::tie(r.process, r.entry, r.digits, r.exponent, r.unit_ns, r.column, r.column_size,
                    r.columns, r.is_byte_rate);
  }
};

// Device memory, named as it is in every run.
struct Piece {
  std::uint32_t allocation = 0;  // counts a process's Allocate calls from 0
  std::uint64_t allocation_bytes = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  static auto fields(auto& r) {
    return std::tie(r.allocation, r.allocation_bytes, r.offset, r.bytes);
  }
};

// The counts are of 4-byte words. All but the last are from before the window.
struct WatchedPiece {
  Piece piece;
  bool is_stirred = false;
  std::uint64_t floats = 0;  // by their looks; only these are stirred
  std::uint64_t zeros = 0;
  std::uint64_t nans = 0;
  std::uint64_t changed = 0;
  static auto fields(auto& r) {
    return std::tie(r.piece, r.is_stirred, r.floats, r.zeros, r.nans, r.changed);
  }
};

// What one window changed, after the last bits of some or all data had been flipped.
struct Stirred {
  enum class Scope : std::uint8_t { everything, supplied_inputs, changing_inputs };

  // The window, as the first run has it.
  std::uint32_t process = 0;
  std::uint64_t first_entry = 0;
  Scope scope{};
  // Its marks in this run.
  std::uint64_t start_entry = 0;
  std::uint64_t stop_entry = 0;
  std::vector<WatchedPiece> pieces;
  static auto fields(auto& r) {
    return std::tie(r.process, r.first_entry, r.scope, r.start_entry, r.stop_entry, r.pieces);
  }
};

struct Thread {
  std::uint32_t id = 0;  // counts from 1 in each process
  Handle handle = 0;     // pthread_t
  std::uint32_t os_id = 0;
  static auto fields(auto& r) { return std::tie(r.id, r.handle, r.os_id); }
};

struct Device {
  std::int32_t ordinal = 0;
  std::string name;
  std::uint64_t l2_bytes = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t memory_bytes_per_second = 0;  // by its clock and its bus
  static auto fields(auto& r) {
    return std::tie(r.ordinal, r.name, r.l2_bytes, r.memory_bytes, r.memory_bytes_per_second);
  }
};

enum class NoticeKind : std::uint8_t {
  driver_started,       // value: the driver's CUDA version
  driver_failed,        // value: what cuInit returned
  driver_missing,       // the program looked for the driver and found none
  launch_blocking,      // CUDA_LAUNCH_BLOCKING is on
  cupti_started,        // text: the library; value: the first sequence number that it covers
  cupti_unavailable,    // text: why
  cupti_yielded,        // text: the program's first CUPTI call
  cupti_dropped,        // value: how many records
  stacks_missing,       // text: why
  python_unknown,       // text: the version whose frames cannot be read
  symbol_overridden,    // text: the timer function, and the module that replaces it
  records_lost,         // text: why
  untraced_process,     // text: its program; value: its pid
  exited,               // it left by exit or exec; value: 1 if CUPTI could not be flushed first
  entry_point_unknown,  // text: its name; value: the version, newer than the shim knows
  not_poisoned,         // value: the size of an allocation that could not be filled
  modules_watched,      // each kernel that reads the device's clock will get a notice
  clock_kernel,         // text: its name
  exit_status,          // value: with which the process exited, if that is not 0
  empty_kernel,  // text: the name of one whose code does nothing. Only where memory is stirred
  rewound,       // value: the entry of the launch before which its buffers were put back
};

// A fact about the evidence itself. Those outside any process concern the run.
struct Notice {
  NoticeKind kind{};
  std::uint64_t value = 0;
  std::string text;
  static auto fields(auto& r) { return std::tie(r.kind, r.value, r.text); }
};

struct ProcessBegin {
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::int64_t time_ns = 0;
  std::vector<std::string> command;  // since format 3, only the name of its program's file
  static auto fields(auto& r) { return std::tie(r.pid, r.parent_pid, r.time_ns, r.command); }
};

struct ProcessEnd {
  static auto fields(auto& /*self*/) { return std::tie(); }
};

struct Property {
  std::string key;
  std::string value;
  static auto fields(auto& r) { return std::tie(r.key, r.value); }
};

// Null where none has that key.
inline const std::string* find_property(const std::vector<Property>& all, std::string_view key) {
  const auto found = std::ranges::find(all, key, &Property::key);
  return found == all.end() ? nullptr : &found->value;
}

inline std::string property_of(const std::vector<Property>& all, std::string_view key,
                               const char* otherwise = "") {
  const std::string* const value = find_property(all, key);
  return value != nullptr ? *value : otherwise;
}

struct RunBegin {
  std::string role;  // why the run was made: "trace" for the ordinary one
  std::vector<std::string> command;
  std::vector<std::string> evidence;  // what the recorder set out to collect
  std::vector<Property> provenance;
  std::vector<Property> options;  // the judging options, so that `analyze` repeats the verdict
  static auto fields(auto& r) {
    return std::tie(r.role, r.command, r.evidence, r.provenance, r.options);
  }
};

enum class Ending : std::uint8_t { exited, signalled, timed_out };

struct RunEnd {
  Ending ending{};
  std::int32_t code = 0;  // the exit status or the signal
  static auto fields(auto& r) { return std::tie(r.ending, r.code); }
};

struct Attachment {
  std::string name;
  std::string content;
  static auto fields(auto& r) { return std::tie(r.name, r.content); }
};

using Record = std::variant<Text, Stack, Module, Call, Activity, Thread, Device, Notice,
                            ProcessBegin, ProcessEnd, RunBegin, RunEnd, Attachment, Payload,
                            Difference, EarlyRead, Figure, Stirred>;

}  // namespace gaia::trace
