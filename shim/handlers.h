// The handlers that hook_table.inc names. Each has the parameters of its entry point.
#pragma once

#include "shim/handle_contexts.h"
#include "shim/handle_cupti.h"
#include "shim/handle_graphs.h"
#include "shim/handle_launches.h"
#include "shim/handle_memory.h"
#include "shim/handle_streams.h"
#include "shim/lookup.h"
