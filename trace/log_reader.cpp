#include "trace/log_reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "trace/log_layout.h"

namespace gaia::trace {
namespace {

constexpr const char* kDamaged = "a process's log was damaged";

RepeatedLaunch repeat_at(const std::uint8_t* bytes) {
  RepeatedLaunch repeat;
  std::memcpy(&repeat, bytes, sizeof repeat);
  return repeat;
}

// Takes one record's bytes off the front.
Bytes take_record(Bytes& records) {
  std::size_t length = sizeof(RepeatedLaunch);
  if (records.front() != RepeatedLaunch::kTag) {
    Decoder prefix(records);
    prefix.number();
    length = std::min<std::uint64_t>(prefix.number(), records.size());
    length += records.size() - prefix.rest().size();
  }
  if (length > records.size()) throw FormatError(kDamaged);
  return std::exchange(records, records.subspan(length)).first(length);
}

}  // namespace

Record LogEntry::decode() const {
  Record record;
  Decoder(encoded).get(record);
  if (repeat != nullptr) {
    const RepeatedLaunch again = repeat_at(repeat);
    CallHeader& header = std::get<Call>(record).header;
    header.entry = again.entry;
    header.span = again.span;
    header.time_ns = again.time_ns;
    header.duration_ns = again.duration_ns;
    header.cpu_ns = again.cpu_ns;
  }
  return record;
}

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

void LogReader::for_each(const std::function<void(Record&, LogEntry)>& visit) {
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
                           const std::function<void(Record&, LogEntry)>& visit) {
  try {
    std::uint32_t found = 0;
    for (Bytes rest = records; !rest.empty();) found = fold_checksum(found, take_record(rest));
    if (found != checksum) throw FormatError(kDamaged);

    while (!records.empty()) {
      LogEntry entry{take_record(records)};
      if (entry.encoded.front() == RepeatedLaunch::kTag) {
        const RepeatedLaunch again = repeat_at(entry.encoded.data());
        entry = {last_launches_[{again.thread, static_cast<StackId>(again.stack)}],
                 entry.encoded.data()};
      }
      Record record = entry.decode();
      const auto* const call = std::get_if<Call>(&record);
      if (call != nullptr && std::holds_alternative<Launch>(call->action)) {
        last_launches_[{call->header.thread, call->header.stack}] = entry.encoded;
      }
      visit(record, entry);
    }
  } catch (const FormatError&) {
    loss_ = kDamaged;
  }
}

}  // namespace gaia::trace
