#pragma once

#include <filesystem>

namespace gaia::cli {

// TMPDIR, or else /tmp.
std::filesystem::path temporary_folder();

// A folder that only this user can enter, removed with this object.
class Workspace {
 public:
  explicit Workspace(const std::filesystem::path& parent = temporary_folder());
  ~Workspace() { remove(); }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  // Whichever is called first holds.
  void remove();
  void keep() { is_owned_ = false; }

 private:
  std::filesystem::path root_;
  bool is_owned_ = true;
};

}  // namespace gaia::cli
