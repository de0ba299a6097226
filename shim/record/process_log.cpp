#include "shim/record/process_log.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "shim/os/blocked_signals.h"
#include "shim/os/loader.h"
#include "shim/os/uncancellable.h"

namespace gaia::shim {
namespace {

using trace::kSmallestSegment;

constexpr std::size_t kLargestSegment = std::size_t{8} << 20;
// Short-lived threads waste little, and busy ones seldom take the lock.
constexpr std::size_t kSmallestChunk = std::size_t{1} << 10;
constexpr std::size_t kLargestChunk = std::size_t{64} << 10;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Read at load: the program may clear its environment before it uses CUDA.
std::uint64_t log_limit() {
  static const std::uint64_t limit = [] {
    const char* const given = std::getenv(trace::kLogLimitVariable);
    return given != nullptr ? std::strtoull(given, nullptr, 10) : trace::kDefaultLogLimit;
  }();
  return limit;
}

[[gnu::constructor]] void read_log_limit() { log_limit(); }

// What the limit leaves, in whole segments, after the logs of all the run's processes.
std::size_t room_in(const std::string& folder) {
  std::uint64_t used = 0;
  if (DIR* const logs = opendir(folder.c_str())) {
    while (const dirent* const entry = readdir(logs)) {
      struct stat status {};
      if (fstatat(dirfd(logs), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
        used += static_cast<std::uint64_t>(status.st_size);
    }
    closedir(logs);
  }
  return (log_limit() - std::min(used, log_limit())) / kSmallestSegment * kSmallestSegment;
}

// A fault for each page costs several times as much. Before Linux 5.14 they come all the same.
void make_writable(const void* memory, std::size_t bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack
  const auto begin = reinterpret_cast<std::uintptr_t>(memory);
  madvise(reinterpret_cast<void*>(begin - begin % kPageBytes), bytes + begin % kPageBytes,
          kPopulateWrite);
}

}  // namespace

bool exceeds_file_size_limit(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

int reserve_room(int descriptor, std::size_t offset, std::size_t bytes) {
  if (exceeds_file_size_limit(offset + bytes)) return EFBIG;
  // On tmpfs a signal undoes the whole call, so a profiler's timer could keep it from ever ending.
  const BlockedSignals blocked;
  return posix_fallocate(descriptor, static_cast<off_t>(offset), static_cast<off_t>(bytes));
}

void mark_unlogged() {
  static constinit std::atomic<bool> marked{false};
  if (marked.exchange(true)) return;
  const Uncancellable uncancellable;
  const int descriptor = memfd_create(trace::kUnloggedMark, MFD_CLOEXEC);
  if (descriptor < 0) return;
  [[maybe_unused]] const void* const mark = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
}

ProcessLog::ProcessLog(const char* folder)
    : folder_(folder), path_(folder_ + '/' + std::to_string(getpid()) + "-XXXXXX") {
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

void ProcessLog::set_closing(trace::Closing closing) {
  if (header_ != nullptr) header_->closing = closing;
}

void ProcessLog::set_exit_status(int status) {
  if (header_ != nullptr) header_->exit_status = static_cast<std::uint8_t>(status);
}

bool ProcessLog::map_segment(std::size_t at_least) {
  const Uncancellable uncancellable;
  std::size_t bytes =
      round_up(std::max(at_least, std::clamp(file_bytes_, kSmallestSegment, kLargestSegment)),
               kSmallestSegment);
  if (file_bytes_ > 0) bytes = std::min(bytes, room_in(folder_));
  if (bytes < at_least) {
    mark_lost(trace::LogHeader::kOverLimit);
    return false;
  }
  const int descriptor = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) {
    mark_lost(errno);
    return false;
  }
  const auto offset = static_cast<off_t>(file_bytes_);
  int error = reserve_room(descriptor, file_bytes_, bytes);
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
  make_writable(chunk, sizeof(trace::ChunkHeader) + capacity);
  chunk_ = chunk;
  capacity_ = capacity;
  used_ = 0;
  checksum_ = 0;
  return true;
}

}  // namespace gaia::shim
