#include "trace/log_reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>
#include <vector>

#include "trace/log_layout.h"

namespace gaia::trace {
namespace {

constexpr const char* kDamaged = "a process's log was damaged";

}  // namespace

LogReader::LogReader(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && status.st_size > 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* const mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping != MAP_FAILED) file_ = {static_cast<const std::uint8_t*>(mapping), size};
  }
  close(descriptor);
}

LogReader::~LogReader() {
  if (!file_.empty()) munmap(const_cast<std::uint8_t*>(file_.data()), file_.size());
}

void LogReader::for_each(const std::function<void(Record&, Bytes)>& visit) {
  const auto* const header = reinterpret_cast<const LogHeader*>(file_.data());
  if (file_.size() < sizeof(LogHeader) || header->magic != kLogMagic) {
    loss_ = "a process's log is empty or damaged (is the temporary folder full?)";
    return;
  }
  if (header->error != 0) {
    loss_ = "a process could not write its log: " +
            std::generic_category().message(static_cast<int>(header->error));
  }
  if (header->end > file_.size()) loss_ = kDamaged;
  const std::size_t end = std::min<std::size_t>(header->end, file_.size());

  std::size_t offset = sizeof(LogHeader);
  while (offset + sizeof(ChunkHeader) <= end) {
    const auto* const chunk = reinterpret_cast<const ChunkHeader*>(&file_[offset]);
    const std::uint64_t used = chunk->commit & 0xffffffff;
    if (chunk->size > end - offset || chunk->size % alignof(ChunkHeader) != 0 ||
        chunk->size < sizeof(ChunkHeader) + used) {
      break;
    }
    read_chunk(file_.subspan(offset + sizeof(ChunkHeader), used),
               static_cast<std::uint32_t>(chunk->commit >> 32), visit);
    offset += chunk->size;
  }
  if (offset != end) loss_ = kDamaged;
}

void LogReader::read_chunk(Bytes records, std::uint32_t checksum,
                           const std::function<void(Record&, Bytes)>& visit) {
  std::vector<std::pair<Record, Bytes>> decoded;
  std::uint32_t found = 0;
  try {
    for (Decoder decoder(records); !decoder.done();) {
      auto& [record, bytes] = decoded.emplace_back();
      const Bytes before = decoder.rest();
      decoder.get(record);
      bytes = before.first(before.size() - decoder.rest().size());
      found = fold_checksum(found, bytes);
    }
  } catch (const FormatError&) {
    found = ~checksum;
  }
  if (found != checksum) {
    loss_ = kDamaged;
    return;
  }
  for (auto& [record, bytes] : decoded) visit(record, bytes);
}

}  // namespace gaia::trace
