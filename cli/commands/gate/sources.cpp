#include "cli/commands/gate/sources.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <sstream>
#include <utility>

#include "cli/commands/gate/source_names.h"
#include "cli/os/files.h"
#include "cli/record/provenance.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestHeldFile = std::uintmax_t{4} << 20;
constexpr std::size_t kMostHeldBytes = std::size_t{512} << 20;
constexpr std::size_t kMostSourceFolders = 64;

std::atomic<std::size_t> held_source_bytes = 0;

std::chrono::nanoseconds change_time(const struct stat& status) {
  return std::chrono::seconds(status.st_ctim.tv_sec) +
         std::chrono::nanoseconds(status.st_ctim.tv_nsec);
}

// Every job of a problem reads its stored inputs, and to hash them takes longer than to judge it.
std::string remembered_hash(const fs::path& path, const struct stat& status) {
  constexpr std::size_t kMostHashes = 4096;
  // A write within the same tick of the file's clock would not show.
  constexpr std::chrono::seconds kCoarsestTick{2};
  static std::mutex mutex;
  static std::map<std::tuple<dev_t, ino_t, off_t, std::chrono::nanoseconds>, std::string> hashes;
  const std::tuple key{status.st_dev, status.st_ino, status.st_size, change_time(status)};
  if (const std::lock_guard lock(mutex); hashes.contains(key)) return hashes[key];
  const bool is_at_rest =
      change_time(status) + kCoarsestTick < std::chrono::system_clock::now().time_since_epoch();
  std::string hash = sha256_of_file(path);
  const std::lock_guard lock(mutex);
  if (hashes.size() >= kMostHashes) hashes.clear();
  if (is_at_rest && !hash.empty()) hashes[key] = hash;
  return hash;
}

bool is_installed(const fs::path& path) {
  constexpr std::array kSystemFolders{"/proc/",          "/sys/",          "/etc/",
                                      "/usr/bin/",       "/usr/include/",  "/usr/lib/",
                                      "/usr/local/lib/", "/usr/local/cuda"};
  const std::string name = path.string() + '/';
  return name.find("-packages/") != std::string::npos ||
         std::ranges::any_of(kSystemFolders,
                             [&](const char* each) { return name.starts_with(each); });
}

// Looks every name up in every folder, until that yields neither new names nor new folders.
class SourceSearch {
 public:
  SourceSearch(const fs::path& model, SourceFiles& taken) : taken_(taken) {
    sources_.files.insert(model);
    add_folder(model.parent_path(), false);
    add_names(model);
    // A definition does not name its workloads.
    if (model.filename() == "definition.json") names_.emplace_back("workload.jsonl");
    std::error_code ignored;
    add_folder(fs::current_path(ignored), false);
    const char* const python_path = std::getenv("PYTHONPATH");
    std::istringstream entries(python_path != nullptr ? python_path : "");
    for (std::string entry; std::getline(entries, entry, ':');)
      consider(fs::absolute(entry, ignored), true);
  }

  Sources run() && {
    for (bool went_on = true; std::exchange(went_on, false);) {
      for (std::size_t i = 0; i < folders_.size(); ++i) {
        for (; folders_[i].names_tried < names_.size(); went_on = true) {
          const fs::path name = names_[folders_[i].names_tried++];
          const Folder folder = folders_[i];
          // In `here + "/kernel.cu"`, the name only looks absolute.
          consider(folder.path / name.relative_path(), folder.is_named_in_full);
          if (i == 0 && name.is_absolute() && name.has_relative_path()) consider(name, true);
        }
      }
    }
    return std::move(sources_);
  }

 private:
  struct Folder {
    fs::path path;
    bool is_named_in_full = false;  // so the model reaches it, and not its copy
    std::size_t names_tried = 0;
  };

  void consider(const fs::path& written, bool is_named_in_full) {
    struct stat status {};
    if (stat(written.c_str(), &status) != 0) return;
    fs::path path = written.lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    if (is_installed(path)) return;
    if (S_ISDIR(status.st_mode)) add_folder(path, is_named_in_full);
    if (S_ISREG(status.st_mode) && access(path.c_str(), R_OK) == 0)
      add_file(path, static_cast<std::uintmax_t>(status.st_size), is_named_in_full);
  }

  void add_folder(const fs::path& path, bool is_named_in_full) {
    if (path.empty() || folders_.size() >= kMostSourceFolders) return;
    if (sources_.folders.insert(path).second) folders_.push_back({path, is_named_in_full});
  }

  void add_file(const fs::path& path, std::uintmax_t size, bool is_named_in_full) {
    if (sources_.files.size() >= kMostSourceFiles) return;
    if (!taken_.contains(path)) {
      const bool fits = size <= kLargestHeldFile && held_source_bytes < kMostHeldBytes;
      taken_.emplace(path, fits ? hold_file(path) : SourceFile{fingerprint_of(path)});
    }
    if (is_native_code(path.native()) && is_named_in_full) sources_.exposed.insert(path);
    if (!sources_.files.insert(path).second || !is_source_code(path)) return;
    add_folder(path.parent_path(), is_named_in_full);
    if (path.extension() != ".so") add_names(path);
  }

  void add_names(const fs::path& path) {
    const auto& bytes = taken_.at(path).bytes;
    if (!bytes) return;
    for (const std::string& name : names_in(*bytes, path.stem())) {
      if (known_names_.insert(name).second) names_.push_back(name);
    }
  }

  SourceFiles& taken_;
  Sources sources_;
  std::vector<Folder> folders_;
  std::vector<std::string> names_;
  std::set<std::string> known_names_;
};

}  // namespace

SourceFile hold_bytes(std::string bytes, bool is_executable) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const std::string>> held;
  const std::string hash = sha256_of_text(bytes);
  SourceFile file{hash, nullptr, is_executable};
  const std::lock_guard lock(mutex);
  file.bytes = held[hash].lock();
  if (file.bytes) return file;
  held_source_bytes += bytes.size();
  const auto release = [hash](const std::string* unused) {
    held_source_bytes -= unused->size();
    delete unused;
    const std::lock_guard releasing(mutex);
    if (held[hash].expired()) held.erase(hash);
  };
  file.bytes = {new std::string(std::move(bytes)), release};
  held[hash] = file.bytes;
  return file;
}

SourceFile hold_file(const fs::path& path) {
  return hold_bytes(read_file(path), access(path.c_str(), X_OK) == 0);
}

Sources take_sources(const fs::path& model, SourceFiles& taken) {
  return SourceSearch(model, taken).run();
}

std::string fingerprint_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  if (status.st_size == 0) return sha256_of_text("");
  if (std::string hash = remembered_hash(path, status); !hash.empty()) return hash;
  return fmt::format("{} bytes, written at {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

std::string stamp_of(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{} {}", status.st_ino, change_time(status).count());
}

bool is_source_code(const fs::path& path) {
  return path.extension() == ".py" || is_native_code(path.native());
}

bool has_changed_since(const fs::path& path, WallTime time) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return true;
  const auto changed = change_time(status);
  // A date in the future is from a file server's clock, and says nothing.
  return changed > time.time_since_epoch() &&
         changed <= std::chrono::system_clock::now().time_since_epoch();
}

}  // namespace gaia::cli
