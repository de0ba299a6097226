// The codec for a record of any type. Its code is large and slow to compile, so it exists once.
#pragma once

#include "trace/codec.h"
#include "trace/records.h"

namespace gaia::trace {

void encode(const Record& record, Encoder& to);
void encode(const std::vector<Record>& records, Encoder& to);

// In place, so that a record's vectors serve the next of its type. Throws FormatError.
void decode(Decoder& from, Record& record);
void decode(Decoder& from, std::vector<Record>& records);

}  // namespace gaia::trace
