// Digests what is copied between the host and a device, in `verify`'s untimed runs.
#pragma once

#include <cstddef>
#include <span>

#include "shim/record/recorder.h"

namespace gaia::shim::payloads {

// Where a copy's bytes lie on the host, if not in one piece. The gaps are no part of it.
struct HostRows {
  std::size_t offset = 0;
  std::size_t width = 0;  // 0: one piece
  std::size_t pitch = 0;
  std::size_t rows = 1;
  std::size_t slice_pitch = 0;
  std::size_t slices = 1;
};

void watch(Recorder& recorder, const trace::CallHeader& call, const trace::Copy& copy,
           const HostRows& rows);

// A graph's copies are digested after each launch.
void define_graph(trace::Handle executable, std::span<const trace::GraphNode> nodes,
                  bool is_update);
void update_node(trace::Handle executable, trace::Handle node, const trace::NodeAction& action);
void watch_graph(Recorder& recorder, const trace::CallHeader& call, trace::Handle executable,
                 trace::Handle stream);

}  // namespace gaia::shim::payloads
