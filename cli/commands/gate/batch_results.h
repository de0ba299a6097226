#pragma once

#include <fcntl.h>

#include <map>
#include <set>

#include "cli/commands/gate/job.h"
#include "cli/os/descriptor.h"
#include "cli/os/files.h"

namespace gaia::cli {

// One JSON line a candidate. A file that has some already is added to.
class BatchResults {
 public:
  explicit BatchResults(const std::string& path) : path_(path) {
    if (path.empty() || path == "-") return;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) read_earlier();
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                       ("cannot write " + path).c_str());
  }

  // Whether an earlier run has judged this very job. Its exit code then counts as this run's.
  bool settles(const Json& id, const std::string& digest) {
    const auto found = earlier_.find(line_of(id));
    if (found == earlier_.end() || found->second.first != digest) return false;
    exit_codes_.insert(found->second.second);
    return true;
  }

  void add(const Json& result) {
    exit_codes_.insert(result["exit_code"].get<int>());
    const std::string line = line_of(result) + '\n';
    for (std::string_view rest = line; !rest.empty();) {
      const ssize_t written =
          write(file_.get() >= 0 ? file_.get() : STDOUT_FILENO, rest.data(), rest.size());
      if (written < 0) throw Failure("cannot write the results", errno);
      rest.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  [[nodiscard]] int exit_code() const {
    for (const int code : {kExitFailure, exit_code_of(analysis::Verdict::reject),
                           exit_code_of(analysis::Verdict::inconclusive)}) {
      if (exit_codes_.contains(code)) return code;
    }
    return 0;
  }

 private:
  void read_earlier() {
    std::ifstream file = open_for_reading(path_);
    std::uintmax_t whole_bytes = 0;
    for (std::string line; std::getline(file, line);) {
      // A kill may have torn the last line.
      if (file.eof() && kLineStart.starts_with(line.substr(0, kLineStart.size())))
        return std::filesystem::resize_file(path_, whole_bytes);
      whole_bytes += line.size() + 1;
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      const Json result = Json::parse(line, nullptr, false);
      if (!result.is_object() || !result.contains("id") || !result.contains("exit_code")) {
        throw Failure(
            path_ +
            " holds something other than a batch's results; choose another file with --json");
      }
      earlier_.erase(line_of(result["id"]));
      if (result.contains("job_digest") && !result.value("retryable", false)) {
        earlier_[line_of(result["id"])] = {result["job_digest"], result["exit_code"]};
      }
    }
  }

  static constexpr std::string_view kLineStart = R"({"id":)";

  std::string path_;
  Descriptor file_;
  std::map<std::string, std::pair<std::string, int>> earlier_;  // digest and exit code, by id
  std::set<int> exit_codes_;
};

}  // namespace gaia::cli
