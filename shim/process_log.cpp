#include "shim/process_log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "shim/uncancellable.h"

namespace gaia::shim {
namespace {

constexpr std::size_t kSmallestSegment = std::size_t{64} << 10;
constexpr std::size_t kLargestSegment = std::size_t{8} << 20;
// Short-lived threads waste little, and busy ones seldom take the lock.
constexpr std::size_t kSmallestChunk = std::size_t{1} << 10;
constexpr std::size_t kLargestChunk = std::size_t{64} << 10;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

bool exceeds_file_size_limit(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

void mark_unlogged() {
  static constinit std::atomic<bool> marked{false};
  if (marked.exchange(true)) return;
  const Uncancellable uncancellable;
  const int descriptor = memfd_create(trace::kUnloggedMark, MFD_CLOEXEC);
  if (descriptor < 0) return;
  static_cast<void>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0));
  close(descriptor);
}

ProcessLog::ProcessLog(const char* folder)
    : path_(std::string(folder) + '/' + std::to_string(getpid()) + "-XXXXXX") {
  const int descriptor = mkostemp(path_.data(), O_CLOEXEC);
  if (descriptor < 0) {
    mark_unlogged();
    return;
  }
  close(descriptor);
  if (!map_segment(0)) return;
  header_ = reinterpret_cast<trace::LogHeader*>(free_);
  header_->end = sizeof(trace::LogHeader);
  header_->magic = trace::kLogMagic;
  free_ += sizeof(trace::LogHeader);
  free_bytes_ -= sizeof(trace::LogHeader);
}

trace::ChunkHeader* ProcessLog::new_chunk(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (header_ == nullptr || header_->error != 0) return nullptr;
  bytes = round_up(bytes, alignof(trace::ChunkHeader));
  // Room for one more header always stays, so that an empty chunk can close the segment.
  const std::size_t needed = bytes + sizeof(trace::ChunkHeader);
  if (needed > free_bytes_) {
    carve(free_bytes_);
    if (!map_segment(needed)) return nullptr;
  }
  return carve(bytes);
}

void ProcessLog::mark_lost(int error) {
  if (header_ != nullptr) header_->error = static_cast<std::uint64_t>(error);
}

bool ProcessLog::map_segment(std::size_t at_least) {
  const Uncancellable uncancellable;
  const std::size_t bytes =
      round_up(std::max(at_least, std::clamp(file_bytes_, kSmallestSegment, kLargestSegment)),
               kSmallestSegment);
  const int descriptor = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) {
    mark_lost(errno);
    return false;
  }
  const auto offset = static_cast<off_t>(file_bytes_);
  int error = exceeds_file_size_limit(file_bytes_ + bytes)
                  ? EFBIG
                  : posix_fallocate(descriptor, offset, static_cast<off_t>(bytes));
  void* mapping = MAP_FAILED;
  if (error == 0) {
    mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
    error = errno;
  }
  close(descriptor);
  if (mapping == MAP_FAILED) {
    mark_lost(error);
    return false;
  }
  free_ = static_cast<std::uint8_t*>(mapping);
  free_bytes_ = bytes;
  file_bytes_ += bytes;
  return true;
}

trace::ChunkHeader* ProcessLog::carve(std::size_t bytes) {
  auto* const chunk = reinterpret_cast<trace::ChunkHeader*>(free_);
  chunk->size = bytes;
  header_->end += bytes;
  free_ += bytes;
  free_bytes_ -= bytes;
  return chunk;
}

bool ChunkWriter::open_chunk(std::size_t bytes) {
  const std::size_t capacity =
      std::max(bytes, std::clamp(2 * capacity_, kSmallestChunk, kLargestChunk));
  trace::ChunkHeader* const chunk = log_.new_chunk(sizeof(trace::ChunkHeader) + capacity);
  if (chunk == nullptr) return false;
  chunk_ = chunk;
  capacity_ = capacity;
  used_ = 0;
  checksum_ = 0;
  return true;
}

}  // namespace gaia::shim
