#include "cli/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "cli/os/errors.h"

namespace gaia::cli {

namespace fs = std::filesystem;

constexpr const char* kFolderIsReadOnly =
    "cannot write a trace in this folder (choose a file with -o)";

namespace {

constexpr std::size_t kTellingBytes = 1024;

bool begins_like(std::string_view head, OutputKind kind) {
  const auto holds = [&](std::string_view part) { return head.find(part) != head.npos; };
  switch (kind) {
    case OutputKind::trace:
      return head.starts_with("GAIATRACE\r\n\x1a") || head.starts_with(kUnfinishedTrace);
    case OutputKind::report:
      return head.starts_with("{\n  \"schema\": ") && holds(",\n  \"verdict\": \"") &&
             holds("\",\n  \"causes\": [");
    case OutputKind::page:
      return head.starts_with("<!DOCTYPE html>") && holds(" · gaia-trace</title>");
    case OutputKind::perfetto:
      return head.starts_with("\n") && holds(std::string("\x12\x16").append(kExportMark));
    case OutputKind::graph:
      return head.starts_with(R"("""The functionalised graph of )");
    case OutputKind::sarif:
      return head.starts_with("{\n  \"$schema\": ") &&
             holds("\"driver\": {\n          \"name\": \"gaia-trace\",");
    case OutputKind::summary:
      return head.starts_with(kSummaryMark);
  }
  return false;
}

// Also where that file is yet to be made. A device or a pipe can serve any number of purposes.
bool name_one_file(const fs::path& first, const fs::path& second) {
  if (first.empty() || second.empty()) return false;
  std::error_code error;
  if (fs::exists(first, error))
    return fs::is_regular_file(first, error) && fs::equivalent(first, second, error);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(second), error);
}

void write_after(std::uintmax_t kept_bytes, int mode, const fs::path& path,
                 const std::string& content) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666);
  if (file < 0) throw Failure("cannot write " + path.string(), errno);
  std::string_view rest = content;
  int error = write_out(file, rest);
  if (close(file) != 0 && error == 0) error = errno;
  if (error == 0) return;
  // The part that was written may read as a verdict.
  std::error_code ignored;
  fs::resize_file(path, kept_bytes, ignored);
  throw Failure("cannot write " + path.string(), error);
}

}  // namespace

std::ifstream open_for_reading(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw Failure("cannot read " + path.string(), EISDIR);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Failure("cannot read " + path.string(), errno);
  return file;
}

std::string read_file(const fs::path& path) {
  std::ifstream file = open_for_reading(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const fs::path& path, const std::string& content) {
  write_after(0, O_TRUNC, path, content);
}

void append_to_file(const fs::path& path, const std::string& content) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  write_after(error ? 0 : size, O_APPEND, path, content);
}

void empty_if_present(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return;
  fs::resize_file(path, 0, error);
  if (error) throw Failure("cannot write " + path.string(), error.value());
}

int write_out(int descriptor, std::string_view& rest) {
  while (!rest.empty()) {
    const ssize_t written = write(descriptor, rest.data(), rest.size());
    if (written < 0) return errno;
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

bool is_out_of_space(int error) { return error == ENOSPC || error == EDQUOT; }

bool on_one_disk(const fs::path& file, const fs::path& folder) {
  struct stat first {};
  struct stat second {};
  return (stat(file.c_str(), &first) == 0 ||
          stat(fs::absolute(file).parent_path().c_str(), &first) == 0) &&
         !S_ISCHR(first.st_mode) && stat(folder.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev;
}

std::string first_bytes(const fs::path& path, std::size_t most_bytes) {
  std::string bytes(most_bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(most_bytes));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

std::string last_words(const fs::path& path, std::size_t most_bytes) {
  constexpr const char* kSpace = " \t\r\n";
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - static_cast<std::streamoff>(most_bytes)));
  std::string text{std::istreambuf_iterator<char>(file), {}};
  text.erase(text.find_last_not_of(kSpace) + 1);
  return text.erase(0, text.find_first_not_of(kSpace));
}

std::string last_line_of(const fs::path& path, std::size_t most_bytes) {
  const std::string words = last_words(path, most_bytes);
  return words.substr(words.rfind('\n') + 1);
}

void check_writable(const fs::path& path) {
  std::error_code ignored;
  const std::string what = "cannot write " + path.string();
  if (fs::is_directory(path, ignored)) throw Failure(what, EISDIR);
  const fs::path existing =
      fs::exists(path, ignored) ? path : fs::absolute(path).parent_path() / "";
  if (access(existing.c_str(), W_OK) != 0) throw Failure(what, errno);
}

void check_spared(const std::string& input, const char* option, const std::string& output) {
  std::error_code ignored;
  if (fs::equivalent(input, output, ignored))
    throw Failure(fmt::format("{} would overwrite the {} {}", option,
                              input.ends_with(".gaiatrace") ? "trace" : "input", input));
}

bool is_step_summary(const fs::path& path) {
  const char* const named = std::getenv("GITHUB_STEP_SUMMARY");
  return named != nullptr && name_one_file(path, named);
}

bool is_replaceable(const fs::path& path, OutputKind kind) {
  if (kind == OutputKind::summary && is_step_summary(path)) return true;
  std::error_code ignored;
  return !fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored) ||
         begins_like(first_bytes(path, kTellingBytes), kind);
}

void check_outputs(const std::vector<Output>& outputs, const std::vector<std::string>& inputs) {
  constexpr std::array kNouns{"trace", "JSON report", "page",   "export",
                              "graph", "SARIF file",  "summary"};
  for (const auto& [option, path, kind] : outputs) {
    if (path.empty()) continue;
    for (const std::string& input : inputs) {
      if (name_one_file(path, input))
        throw Failure(fmt::format("{} would overwrite the input {}", option, input));
    }
    for (const Output& other : outputs) {
      if (other.kind != kind && name_one_file(path, other.path))
        throw Failure(fmt::format("{} and {} would both write {}", option, other.option, path));
    }
    check_writable(path);
    if (!is_replaceable(path, kind)) {
      throw Failure(
          fmt::format("{} would overwrite {}, which is no {} of gaia-trace's; remove it, or choose "
                      "another name",
                      option, path, kNouns.at(static_cast<std::size_t>(kind))));
    }
  }
}

void check_trace_writable(const std::string& path) {
  if (!path.empty()) return check_writable(path);
  if (access(".", W_OK) != 0) throw Failure(kFolderIsReadOnly, errno);
}

fs::path reserve_trace_name(const std::string& program) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
  const std::string stem = fs::path(program).filename().string().substr(0, 100);
  for (int attempt = 1;; ++attempt) {
    std::string name = fmt::format("{}-{}{}.gaiatrace", stem, time.data(),
                                   attempt > 1 ? fmt::format("-{}", attempt) : "");
    const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      close(descriptor);
      return name;
    }
    if (is_out_of_space(errno))
      return fmt::format("{}-{}-{}.gaiatrace", stem, time.data(), getpid());
    if (errno != EEXIST) throw Failure(kFolderIsReadOnly, errno);
  }
}

}  // namespace gaia::cli
