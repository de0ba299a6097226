// The handlers that hook_table.inc names. Each has the parameters of its entry point.
#pragma once

#include "shim/hooks/handle_contexts.h"
#include "shim/hooks/handle_cupti.h"
#include "shim/hooks/handle_graphs.h"
#include "shim/hooks/handle_launches.h"
#include "shim/hooks/handle_memory.h"
#include "shim/hooks/handle_streams.h"
#include "shim/hooks/lookup.h"
