#include "shim/record/output_writer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "shim/record/process_log.h"

namespace gaia::shim {

using trace::OutputCopy;

void OutputWriter::open(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return;
  if (reserve_room(descriptor, 0, sizeof(OutputCopy)) == 0) {
    void* const place =
        mmap(nullptr, sizeof(OutputCopy), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (place != MAP_FAILED) copy_ = static_cast<OutputCopy*>(place);
  }
  close(descriptor);
}

void OutputWriter::append(std::string_view text, std::uint64_t next_entry) {
  if (text.find('\0') != std::string_view::npos) return;  // binary data
  std::array<char, OutputCopy::kMarkBytes> digits{};
  std::string_view mark;
  if (marked_entry_.exchange(next_entry, std::memory_order_relaxed) != next_entry) {
    for (std::size_t i = digits.size(); --i > 0; next_entry >>= 4)
      digits[i] = "0123456789abcdef"[next_entry & 15];
    mark = {digits.data(), digits.size()};
  }
  OutputCopy& copy = *copy_.load(std::memory_order_acquire);
  std::uint64_t byte = copy.written.fetch_add(mark.size() + text.size(), std::memory_order_relaxed);
  for (const std::string_view piece : {mark, text}) {
    for (const char each : piece)
      std::atomic_ref(copy.text[OutputCopy::place_of(byte++)])
          .store(each, std::memory_order_relaxed);
  }
}

}  // namespace gaia::shim
