// Counts of the calls with which a tracer could disturb a program. Each process adds them as one
// line to the file that FAKE_CUDA_TALLY names, as it exits.
#pragma once

namespace fake {

struct Tally {
  int records = 0;
  int waits = 0;
  int host_syncs = 0;
  int refusals = 0;  // such as of a destroyed handle, or of a wait during capture
};

extern Tally tally;

}  // namespace fake
