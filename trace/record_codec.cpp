#include "trace/record_codec.h"

namespace gaia::trace {

void encode(const Record& record, Encoder& to) { to.put(record); }
void encode(const std::vector<Record>& records, Encoder& to) { to.put(records); }

void decode(Decoder& from, Record& record) { from.get(record); }
void decode(Decoder& from, std::vector<Record>& records) { from.get(records); }

}  // namespace gaia::trace
