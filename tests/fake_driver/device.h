// Carries operations out, and reports each to the fake CUPTI.
#pragma once

#include "tests/fake_driver/objects.h"

namespace fake {

// Runs the operation, or adds it to the graph that the stream is capturing.
void submit(CUstream stream, const Operation& operation);

void run_graph(const CUstream_st& stream, const CUgraphExec_st& executable);

void run_delayed_host_functions();

}  // namespace fake
