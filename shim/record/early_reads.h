// The clock reads from before the driver started: a timer may begin that early. Every process under
// the preload passes here, so this only keeps the first and the last few readings in memory.
#pragma once

#include "trace/records.h"

namespace gaia::shim {

class Recorder;

void keep_early_read(const trace::EarlyRead& read);
void write_early_reads(Recorder& recorder);

}  // namespace gaia::shim
