// make_seeds TARGET FOLDER TRACE...: writes the inputs that a fuzzer starts from.
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/fuzz/container.h"
#include "tests/fuzz/target.h"

namespace {

namespace fs = std::filesystem;

// A larger seed costs more time than it adds paths. The smallest traces of `verify` and `gate` fit.
constexpr std::size_t kLargestFile = std::size_t{24} << 10;
constexpr std::size_t kMostRecordBytes = std::size_t{64} << 10;

constexpr const char* kSuppressions =
    "\xef\xbb\xbf# A comment.\r\nlate-finish:log_*\n * : model.py:2[0-9]\nearly-start:*\n"
    "\flog_statistics(float const*)\f/work/model.py\flibmodel.so";

constexpr const char* kFigures =
    "time_us: \x1b[1m0:01:02.5 12,004.5 ms\r\n1.5e-3 GB/s,7_000:1:23.5 ...-4,5\fran 3\f2 times";

void write(const fs::path& path, const std::string& content) {
  gaia::fuzz::require((std::ofstream(path, std::ios::binary) << content).flush().good(),
                      "a seed is written");
}

}  // namespace

int main(int argc, char** argv) {
  gaia::fuzz::require(argc > 3, "the arguments are TARGET FOLDER TRACE...");
  const std::string target = argv[1];
  const fs::path folder = argv[2];
  if (target == "suppressions" || target == "claims") {
    write(folder / "example", target == "claims" ? kFigures : kSuppressions);
    return 0;
  }
  for (const fs::path& trace : std::vector<fs::path>(argv + 3, argv + argc)) {
    if (fs::file_size(trace) > kLargestFile) continue;
    std::ostringstream file;
    file << std::ifstream(trace, std::ios::binary).rdbuf();
    const std::string records = gaia::fuzz::records_of(file.str());
    if (records.size() > kMostRecordBytes) continue;
    write(folder / trace.filename(), target == "file" ? file.str() : records);
  }
  gaia::fuzz::require(!fs::is_empty(folder), "some trace is small enough");
}
