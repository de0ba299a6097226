#include "cli/record/spool.h"

#include <fcntl.h>

#include <vector>

#include "cli/os/files.h"

namespace gaia::cli {

Spool::Spool(std::filesystem::path path) : path_(std::move(path)) {
  const int file = open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file >= 0) file_ = Descriptor(file, "open");
}

int Spool::replay(const std::function<int(std::string_view)>& take) const {
  std::vector<char> block(std::size_t{256} << 10);
  for (off_t offset = 0; file_.get() >= 0;) {
    const ssize_t got = pread(file_.get(), block.data(), block.size(), offset);
    if (got < 0) return errno;
    if (got == 0) break;
    if (const int error = take({block.data(), static_cast<std::size_t>(got)})) return error;
    offset += got;
  }
  return take(in_memory_);
}

bool Spool::complete_file() {
  std::string_view rest = in_memory_;
  write_out(file_.get(), rest);
  in_memory_.erase(0, in_memory_.size() - rest.size());
  std::error_code ignored;
  return in_memory_.empty() && exists(path_, ignored);
}

std::streamsize Spool::xsputn(const char* bytes, std::streamsize count) {
  std::string_view rest(bytes, static_cast<std::size_t>(count));
  if (in_memory_.empty()) write_out(file_.get(), rest);
  in_memory_ += rest;
  return count;
}

Spool::int_type Spool::overflow(int_type byte) {
  const char character = traits_type::to_char_type(byte);
  if (byte != traits_type::eof()) xsputn(&character, 1);
  return traits_type::not_eof(byte);
}

}  // namespace gaia::cli
