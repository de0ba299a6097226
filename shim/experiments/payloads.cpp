#include "shim/experiments/payloads.h"

#include <fcntl.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <map>
#include <memory>
#include <mutex>

#include "shim/experiments/own_calls.h"
#include "shim/os/driver.h"
#include "shim/os/uncancellable.h"
#include "shim/record/plan.h"

namespace gaia::shim::payloads {
namespace {

using trace::Memory;

// Bytes are kept so that runs can be compared word by word. Of inputs, only tables of addresses
// need that, and those are small.
constexpr std::uint64_t kLargestKeptInput = std::uint64_t{1} << 20;
constexpr std::uint64_t kMostKeptBytes = std::uint64_t{1} << 30;
constexpr std::size_t kMostKeptFromOneSite = 256;

constinit DriverFunction<CUstream, CUhostFn, void*> launch_host_function("cuLaunchHostFunc");

struct State {
  std::mutex mutex;
  std::uint64_t serials = 0;
  std::uint64_t kept_bytes = 0;
  std::map<trace::Fingerprint, std::size_t> kept_by_site;
  // In the order of the graph's nodes, which is the same in each run.
  std::map<trace::Handle, std::vector<std::pair<trace::Handle, trace::Copy>>> graph_copies;
};

State& state() { return process_local<State>(); }

struct Pending {
  trace::Payload payload;
  const char* host = nullptr;
  HostRows rows;
  bool keep = false;

  void for_each_row(auto&& visit) const {
    for (std::size_t slice = 0; slice < rows.slices; ++slice) {
      for (std::size_t row = 0; row < rows.rows; ++row) {
        visit(host + rows.offset + slice * rows.slice_pitch + row * rows.pitch, rows.width);
      }
    }
  }
};

// A file that is not whole is known by its size, so a full disk only loses detail.
void keep_bytes(const Pending& pending) {
  const Uncancellable uncancellable;
  const std::string path = plan().payload_folder + '/' + trace::payload_name(pending.payload);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return;
  pending.for_each_row([&](const char* bytes, std::size_t left) {
    for (ssize_t written = 0; left > 0 && (written = write(descriptor, bytes, left)) > 0;) {
      bytes += written;
      left -= static_cast<std::size_t>(written);
    }
  });
  close(descriptor);
}

void digest(Pending& pending, Recorder& recorder) {
  XXH3_state_t hash;
  XXH3_64bits_reset(&hash);
  pending.for_each_row(
      [&](const char* bytes, std::size_t size) { XXH3_64bits_update(&hash, bytes, size); });
  pending.payload.digest = XXH3_64bits_digest(&hash);
  if (pending.keep) keep_bytes(pending);
  recorder.write(pending.payload);
}

void digest_on_stream(void* erased) {
  const std::unique_ptr<Pending> pending(static_cast<Pending*>(erased));
  const Entered entered;
  if (Recorder* const recorder = this_threads_recorder()) {
    shielded(*recorder, [&] { digest(*pending, *recorder); });
  }
}

void watch_copy(Recorder& recorder, const trace::CallHeader& call, const trace::Copy& copy,
                HostRows rows, bool is_complete) {
  const bool to_host = on_host(copy.to_memory);
  if (to_host == on_host(copy.from_memory) || copy.bytes == 0) return;
  if (rows.width == 0) rows.width = copy.bytes;
  auto pending = std::make_unique<Pending>(
      Pending{.payload = {.entry = call.entry,
                          .to_host = to_host,
                          .device_address = to_host ? copy.from : copy.to,
                          .bytes = copy.bytes},
              .host = object_of<const char*>(to_host ? copy.to : copy.from),
              .rows = rows});
  {
    const std::lock_guard lock(state().mutex);
    pending->payload.serial = ++state().serials;
    std::size_t& kept = state().kept_by_site[recorder.stacks.fingerprint(call.stack)];
    pending->keep = (to_host || copy.bytes <= kLargestKeptInput) && kept < kMostKeptFromOneSite &&
                    state().kept_bytes + copy.bytes <= kMostKeptBytes &&
                    !exceeds_file_size_limit(copy.bytes);
    kept += pending->keep ? 1 : 0;
    state().kept_bytes += pending->keep ? copy.bytes : 0;
  }
  if (is_complete) return digest(*pending, recorder);
  // Straight behind the copy in its stream: whatever wait completes the one completes the other, so
  // the program cannot have touched the buffer in between.
  Pending* const handed_over = pending.release();
  if (launch_host_function(object_of<CUstream>(copy.stream), digest_on_stream, handed_over) !=
      CUDA_SUCCESS) {
    delete handed_over;
    recorder.notice(trace::NoticeKind::records_lost, 0, "a copy could not be digested");
  }
}

}  // namespace

void watch(Recorder& recorder, const trace::CallHeader& call, const trace::Copy& copy,
           const HostRows& rows) {
  if (copy.async && may_be_capturing(copy.stream)) return;
  const bool is_pageable =
      copy.to_memory == Memory::pageable || copy.from_memory == Memory::pageable;
  watch_copy(recorder, call, copy, rows, !copy.async || is_pageable);
}

void define_graph(trace::Handle executable, std::span<const trace::GraphNode> nodes,
                  bool is_update) {
  const std::lock_guard lock(state().mutex);
  auto& copies = state().graph_copies[executable];
  const auto previous = std::exchange(copies, {});
  for (const trace::GraphNode& node : nodes) {
    const auto* const copy = std::get_if<trace::Copy>(&node.action);
    if (copy == nullptr) continue;
    // An executable's nodes keep the handles of the graph that it was made from.
    const bool keeps_handle = is_update && copies.size() < previous.size();
    copies.emplace_back(keeps_handle ? previous[copies.size()].first : node.handle, *copy);
  }
}

void update_node(trace::Handle executable, trace::Handle node, const trace::NodeAction& action) {
  const auto* const updated = std::get_if<trace::Copy>(&action);
  const std::lock_guard lock(state().mutex);
  for (auto& [handle, copy] : state().graph_copies[executable]) {
    if (handle == node && updated != nullptr) copy = *updated;
  }
}

void watch_graph(Recorder& recorder, const trace::CallHeader& call, trace::Handle executable,
                 trace::Handle stream) {
  if (may_be_capturing(stream)) return;
  std::unique_lock lock(state().mutex);
  auto copies = state().graph_copies[executable];
  lock.unlock();
  for (auto& [handle, copy] : copies) {
    copy.stream = stream;
    watch_copy(recorder, call, copy, {}, false);
  }
}

}  // namespace gaia::shim::payloads
