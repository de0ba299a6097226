// What the ordering checks share: grouping escaping work by the user's line, and looking back
// through an operation's past.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/checks/check.h"
#include "analysis/inference/autograd.h"

namespace gaia::analysis {

// Work that escapes in the same way, such as that from one line of the user's.
struct Escape {
  const Window* window =
      nullptr;            // the last in which it does, as a first one may also set things up
  std::vector<OpId> ops;  // in that window
  std::size_t windows = 0;

  void add(const Window& in, OpId op);
};

class Escapes {
 public:
  explicit Escapes(const Evidence& evidence) : evidence_(evidence) {}

  void add(const Window& window, OpId op);
  // Those that recur most often come first.
  [[nodiscard]] std::vector<Escape> all() const;
  [[nodiscard]] bool has_line_of(OpId op) { return by_line_.contains(line_of(op)); }

 private:
  Symbols::FrameKey line_of(OpId op);

  const Evidence& evidence_;
  BackwardCalls backward_calls_{evidence_.process, evidence_.symbols};
  std::vector<Escape> escapes_;
  std::map<Symbols::FrameKey, std::size_t> by_line_;
};

// "8 kernels on 4 streams <what> (100 of 100 windows)"
std::string escape_text(const Evidence& evidence, const Escape& escape, std::string_view what);

// Says that, and points at the launch and at the line that made its stream. A wait is missing
// either for that line or for that stream, so both are its roots.
Finding describe_escape(const Evidence& evidence, const Escape& escape, Rule rule,
                        Severity severity, std::string_view what);

// Whether it is another thread's work, of which thread-escape has spoken already.
bool is_explained(const Evidence& evidence, const Judgement& judgement, OpId op);

// For each lane, the last piece of work that edges order before `op`, unless the host knew it done.
std::vector<OpId> outstanding_work_before(const Process& process, OpId op);
// Tests the same work, without listing it.
bool any_outstanding_before(const Process& process, OpId op, const std::function<bool(OpId)>& test);

// A wait whose other end the trace does not show, which holds up `op` but not the start mark.
// It might supply the order that seems to be missing.
OpId blind_wait_before(const Process& process, const Window& window, OpId op);

// Says once that the verdict depends on this wait.
void report_blind_wait(const Evidence& evidence, OpId wait, Judgement& judgement);

}  // namespace gaia::analysis
