#include "tests/fuzz/container.h"

#include <zstd.h>

#include <memory>
#include <sstream>
#include <stdexcept>

#include "trace/trace_file.h"

namespace gaia::fuzz {
namespace {

constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw std::runtime_error(ZSTD_getErrorName(result));
  return result;
}

std::string file_header() {
  std::ostringstream out;
  trace::TraceWriter(out).finish();
  return out.str().substr(0, out.str().find(kZstdMagic));
}

}  // namespace

std::string file_of(std::string_view records) {
  static const std::string header = file_header();
  std::string frame(ZSTD_compressBound(records.size()), '\0');
  frame.resize(
      checked(ZSTD_compress(frame.data(), frame.size(), records.data(), records.size(), 1)));
  return header + frame;
}

std::string records_of(std::string_view file) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd(ZSTD_createDCtx(), ZSTD_freeDCtx);
  file = file.substr(file.find(kZstdMagic));
  ZSTD_inBuffer input{file.data(), file.size(), 0};
  std::string records;
  std::string block(ZSTD_DStreamOutSize(), '\0');
  for (bool more = true; more;) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    more = checked(ZSTD_decompressStream(zstd.get(), &output, &input)) != 0;
    records.append(block, 0, output.pos);
  }
  return records;
}

}  // namespace gaia::fuzz
