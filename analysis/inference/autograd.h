// PyTorch runs a backward pass on threads of its own, while the thread that asked for it waits. So
// the stacks of that work hold no line of the user's, and the waiting thread's calls supply one.
#pragma once

#include <optional>
#include <span>

#include "analysis/inference/code_roles.h"
#include "analysis/model/model.h"

namespace gaia::analysis {

bool is_autograds(const CodeRoles& roles, const Thread& thread);

struct BackwardCall {
  std::span<const trace::Frame> frames;  // from the user's own line outwards
  // Otherwise the call left no mark, and this is the last line before it that did.
  bool is_seen = false;
};

class BackwardCalls {
 public:
  BackwardCalls(const Process& process, const Symbols& symbols)
      : process_(process), roles_(symbols) {}

  // The call for which the operation runs. Nothing unless it is autograd's, and lacks a line of its
  // own. Quick where operations are asked about in their order.
  std::optional<BackwardCall> behind(OpId op);

 private:
  [[nodiscard]] bool lacks_line(const Origin& work) const;
  [[nodiscard]] std::optional<BackwardCall> find(OpId op);

  const Process& process_;
  CodeRoles roles_;
  // No thread that may have called made a call between these two.
  Sequence known_from_ = 0;
  Sequence known_until_ = 0;
  std::optional<BackwardCall> known_;
};

}  // namespace gaia::analysis
