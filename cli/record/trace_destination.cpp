#include "cli/record/trace_destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

#include "cli/os/files.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// The folder follows, and then a newline and a NUL.
constexpr std::string_view kNoteStart =
    "gaia-trace has not finished this trace. `gaia-trace analyze` on this file reads its logs in ";
static_assert(kNoteStart.starts_with(kUnfinishedTrace));
constexpr std::string_view kNoteEnd{"\n\0", 2};

bool is_absent(const fs::path& path) {
  std::error_code ignored;
  return !fs::exists(fs::symlink_status(path, ignored));
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// The file is written in place, never replaced: the caller may hold it open, or have mounted it.
int open_in_turn(const fs::path& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (file >= 0 && is_file(path)) fcntl(file, F_OFD_SETLKW, &whole);
  return file;
}

int write_at(int file, std::size_t offset, std::string_view bytes) {
  return lseek(file, static_cast<off_t>(offset), SEEK_SET) < 0 ? errno : write_out(file, bytes);
}

int reset_to(int file, std::string_view note) {
  const int error = write_at(file, 0, note);
  return ftruncate(file, error == 0 ? static_cast<off_t>(note.size()) : 0) != 0 ? errno : error;
}

// The bytes that cover the note go last, so a kill or a full disk leaves it readable.
int write_over_note(int file, const Spool& trace, const std::string& note) {
  reset_to(file, note);
  std::string head;
  std::size_t size = 0;
  int error = trace.replay([&](std::string_view block) {
    const std::string_view held = block.substr(0, note.size() - head.size());
    head += held;
    return write_at(file, std::exchange(size, size + block.size()) + held.size(),
                    block.substr(held.size()));
  });
  if (error == 0) error = write_at(file, 0, head);
  if (error == 0 && ftruncate(file, static_cast<off_t>(size)) != 0) error = errno;
  if (error != 0) reset_to(file, note);
  return error;
}

}  // namespace

TraceDestination::TraceDestination(const std::string& path, const std::string& program,
                                   const fs::path& journal)
    : is_new_(path.empty() || is_absent(path)),
      path_(path.empty() ? reserve_trace_name(program) : fs::path(path)),
      note_(std::string(kNoteStart).append(journal).append(kNoteEnd)) {
  std::error_code ignored;
  if (fs::exists(path_, ignored) && !is_file(path_)) return;
  const int file = open_in_turn(path_);
  if (file < 0 && is_out_of_space(errno)) return;
  reset_to(Descriptor(file, ("cannot write " + path_.string()).c_str()).get(), note_);
}

TraceDestination::~TraceDestination() {
  std::error_code ignored;
  // Another run may have taken the name over.
  const bool is_ours =
      is_file(path_) && (fs::is_empty(path_, ignored) || first_bytes(path_, note_.size()) == note_);
  if (!is_provisional_ || !is_ours) return;
  if (is_new_) {
    fs::remove(path_, ignored);
  } else {
    fs::resize_file(path_, 0, ignored);
  }
}

int TraceDestination::save(const Spool& trace) {
  const int error = save_trace(trace, path_, note_);
  if (error == 0) is_provisional_ = false;
  return error;
}

int save_trace(const Spool& trace, const fs::path& path, const std::string& note) {
  // The program may have written a file of its own under this name.
  if (!is_replaceable(path, OutputKind::trace)) return EEXIST;
  const int file = open_in_turn(path);
  if (file < 0) return errno;
  const int error =
      is_file(path) ? write_over_note(file, trace, note)
                    : trace.replay([&](std::string_view block) { return write_out(file, block); });
  // A network's file system may tell of a full disk only now.
  return close(file) != 0 && error == 0 ? errno : error;
}

std::optional<fs::path> journal_named_by(const fs::path& path) {
  if (!is_file(path)) return std::nullopt;
  const std::string note = first_bytes(path, kNoteStart.size() + PATH_MAX + kNoteEnd.size());
  const std::size_t end = note.find(kNoteEnd);
  if (!note.starts_with(kNoteStart) || end == std::string::npos) return std::nullopt;
  return note.substr(kNoteStart.size(), end - kNoteStart.size());
}

}  // namespace gaia::cli
