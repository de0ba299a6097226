// `gate --node`: the judges of one GPU of a cluster, run by its Ray actor. The first line on stdin
// has the driver's settings, and each later one a job. The end of stdin ends it at once.
#pragma once

#include "cli/commands/gate/gate_options.h"
#include "cli/render/json.h"

namespace gaia::cli {

// In a job's folder, on the node and then on the driver.
inline constexpr const char* kTraceOfNode = "out.gaiatrace";
inline constexpr const char* kGraphOfNode = "out.graph";

// What a node must know of the driver's command.
Json node_settings(const GateOptions& options);

int serve_as_node(GateOptions options);

}  // namespace gaia::cli
