#pragma once

#include "tests/fake_driver/objects.h"

namespace fake {

// Adds a node behind everything that the stream has captured or waited for.
void capture(CUstream_st& stream, const Operation& operation);

// Makes the stream's next node follow `point`, drawing the stream into that capture if need be.
void join_capture(CUstream_st& stream, const CapturePoint& point);

}  // namespace fake
