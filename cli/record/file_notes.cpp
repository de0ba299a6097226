#include "cli/record/file_notes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <set>
#include <vector>

#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "trace/file_notes.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;
using trace::FileNote;

struct NotedFile {
  FileNote note;
  fs::path path;
  fs::path note_path;
};

std::set<fs::path> files_ending_in(const fs::path& folder, std::string_view suffix) {
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.extension() == suffix) files.insert(file);
  }
  return files;
}

std::vector<NotedFile> noted_files(const fs::path& folder) {
  std::vector<NotedFile> files;
  for (const fs::path& note_path : files_ending_in(folder, FileNote::kSuffix)) {
    std::ifstream in(note_path, std::ios::binary);
    FileNote note;
    in.read(reinterpret_cast<char*>(&note), sizeof note);
    std::string path(std::min<std::size_t>(note.path_bytes, PATH_MAX), '\0');
    if (in.read(path.data(), std::ssize(path))) files.push_back({note, path, note_path});
  }
  return files;
}

bool restore(const NotedFile& file) {
  std::error_code ignored;
  if (file.note.mode == 0) {
    // A folder stays if something else has been put into it.
    fs::remove(file.path, ignored);
    return true;
  }
  fs::create_directories(file.path.parent_path(), ignored);
  std::ifstream content(file.note_path, std::ios::binary);
  content.seekg(static_cast<std::streamoff>(sizeof file.note + file.note.path_bytes));
  std::ofstream out(file.path, std::ios::binary);
  if (content.peek() != EOF) out << content.rdbuf();
  out.close();
  chmod(file.path.c_str(), file.note.mode & 07777);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT}, {file.note.modified_s, file.note.modified_ns}}};
  utimensat(AT_FDCWD, file.path.c_str(), times.data(), 0);
  return out.good();
}

// A file that was opened for writing may not have been written: the open may even have failed.
bool is_unchanged(const NotedFile& file) {
  struct stat status {};
  if (stat(file.path.c_str(), &status) != 0) return file.note.mode == 0;
  return status.st_mtim.tv_sec == file.note.modified_s &&
         status.st_mtim.tv_nsec == file.note.modified_ns;
}

}  // namespace

void begin_file_notes(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) != 0) throw Failure("cannot make " + folder.string(), errno);
  write_file(folder / FileNote::kStartName, "");
}

bool has_changed_files(const fs::path& folder) {
  const std::vector<NotedFile> files = noted_files(folder);
  std::set<fs::path> temporary;
  for (const NotedFile& file : files) {
    if (file.note.is_private != 0 && is_unchanged(file)) temporary.insert(file.path);
  }
  return !std::ranges::all_of(files, [&](const NotedFile& file) {
    for (fs::path path = file.path; path.has_relative_path(); path = path.parent_path()) {
      if (temporary.contains(path)) return true;
    }
    return file.note.mode != 0 && is_unchanged(file);
  });
}

std::string written_files(const fs::path& folder) {
  constexpr std::size_t kMostBytesOfFile = std::size_t{16} << 20;
  std::string text;
  std::error_code ignored;
  for (const NotedFile& file : noted_files(folder)) {
    if (fs::is_regular_file(file.path, ignored))
      text += first_bytes(file.path, kMostBytesOfFile) + '\n';
  }
  for (const fs::path& file : files_ending_in(folder, FileNote::kAppendedSuffix))
    text += first_bytes(file, kMostBytesOfFile) + '\n';
  return text;
}

void restore_files(std::span<const fs::path> folders) {
  std::vector<NotedFile> files;
  for (const fs::path& folder : folders)
    std::ranges::move(noted_files(folder), std::back_inserter(files));
  // The earliest note of a file holds what it was, under whatever name.
  std::ranges::sort(files, std::greater<>(),
                    [](const NotedFile& file) { return file.note.noted_ns; });
  std::string lost;
  for (const NotedFile& file : files) {
    if (!is_unchanged(file) && !restore(file)) lost = file.path;
  }
  if (!lost.empty()) throw Failure("cannot put " + lost + " back as the first run left it");
  std::error_code ignored;
  for (const fs::path& folder : folders) fs::remove_all(folder, ignored);
}

}  // namespace gaia::cli
