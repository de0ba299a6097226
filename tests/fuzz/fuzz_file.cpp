// The trace reader, on any file.
#include <sstream>
#include <string>

#include "tests/fuzz/target.h"
#include "trace/trace_file.h"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaia;
  // A few kilobytes can decompress to a billion valid records. That takes long, and is no fault.
  constexpr int kMostRecords = 100'000;
  std::istringstream file{std::string(fuzz::text_of(data, size))};
  try {
    trace::TraceReader reader(file);
    trace::Record record;
    for (int count = 0; count < kMostRecords && reader.next(record);) ++count;
  } catch (const trace::FormatError& error) {
    fuzz::require(std::string_view(error.what()).starts_with("it "), "a refusal is a sentence");
  }
  return 0;
}
