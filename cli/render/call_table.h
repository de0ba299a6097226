// The calls that timelines refer to, each worded once.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "cli/render/timeline.h"

namespace gaia::drawing {

// Leaves out the middle of a text that is too long for a label, of which there may be very many.
void abridge(std::string& text);

class CallTable {
 public:
  explicit CallTable(const Symbols& symbols) : symbols_(symbols) {}

  // `node` is the kernel that is meant, where the operation is a graph.
  std::size_t of_work(const Process& process, OpId op, trace::TextId node);
  std::size_t of_host(const Process& process, const Origin& origin, const std::string& name,
                      const std::string& description);

  std::vector<Call> finish() && { return std::move(calls_); }

 private:
  using WorkKey = std::tuple<const Process*, trace::StackId, StreamId, TaskKind, trace::TextId,
                             std::uint64_t, std::size_t>;

  const Symbols& symbols_;
  std::vector<Call> calls_;
  std::map<WorkKey, std::size_t> work_;
  std::map<std::tuple<trace::StackId, std::string, std::string>, std::size_t> host_;
};

}  // namespace gaia::drawing
