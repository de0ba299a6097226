#include "cli/commands/gate/batch_results.h"

#include <fcntl.h>
#include <sys/file.h>

#include <tuple>

#include "cli/os/files.h"

namespace gaia::cli {
namespace {

constexpr std::string_view kResultStart = R"({"id":)";

bool is_batch_result(const Json& json) {
  return json.is_object() && json.contains("id") && json.contains("exit_code") &&
         json["exit_code"].is_number_integer();
}

// A kill cuts a line short, and a power failure may fill it up with zeros.
bool is_torn_result(const std::string& line) {
  const std::string written = line.substr(0, line.find('\0'));
  if (!kResultStart.starts_with(written.substr(0, kResultStart.size()))) return false;
  try {
    std::ignore = Json::parse(written);
  } catch (const Json::parse_error& error) {
    // A fault before the end may follow a whole result.
    return error.byte > written.size();
  }
  return false;
}

// A missing tool is not worth another try at once, but it may be installed by the next run.
bool may_end_differently(const Json& result) {
  const Json causes = result.value("causes", Json::array());
  return result.value("retryable", Json(false)) != false ||
         std::any_of(causes.begin(), causes.end(), [](const Json& cause) {
           return cause.contains("id") && cause["id"] == "missing-tool";
         });
}

void write_results(int descriptor, std::string_view text) {
  if (const int error = write_out(descriptor, text))
    throw Failure("cannot write the results", error);
}

}  // namespace

BatchResults::BatchResults(std::string path, Kept kept) : path_(std::move(path)), kept_(kept) {
  if (path_.empty() || path_ == "-") return;
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666),
                     ("cannot write " + path_).c_str());
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path_, ignored)) return;
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Failure("another batch is writing to " + path_ +
                  "; wait for it, or choose another file with --json");
  }
  read_earlier();
}

void BatchResults::read_earlier() {
  std::ifstream file = open_for_reading(path_);
  std::uintmax_t whole_bytes = 0;
  std::size_t number = 0;
  for (std::string line; std::getline(file, line); whole_bytes += line.size() + 1) {
    ++number;
    if (const Json result = Json::parse(line, nullptr, false); is_batch_result(result)) {
      remember(result);
    } else if (file.eof() && is_torn_result(line)) {
      return std::filesystem::resize_file(path_, whole_bytes);
    } else if (!is_blank_line(line)) {
      throw Failure(path_ + " holds something other than a batch's results, in line " +
                    std::to_string(number) + "; choose another file with --json");
    }
    if (file.eof()) write_results(file_.get(), "\n");
  }
}

// A line without `files` is from a release that did not tie a verdict to them.
void BatchResults::remember(const Json& result) {
  const std::string id = line_of(result["id"]);
  earlier_.erase(id);
  const Json digest = result.value("job_digest", Json());
  const Json files = result.value("files", Json());
  if (!digest.is_string() || !files.is_object() || may_end_differently(result) ||
      !std::all_of(files.begin(), files.end(), std::mem_fn(&Json::is_string)))
    return;
  earlier_[id] = {digest, result["exit_code"], files.get<std::map<std::string, std::string>>(),
                  Standing::of(result), kept_.reports ? result : Json()};
}

bool BatchResults::settles(const Json& id, const Job& job, const std::string& digest) {
  const auto found = earlier_.find(line_of(id));
  if (found == earlier_.end() || found->second.digest != digest) return false;
  for (const auto& [path, fingerprint] : found->second.files) {
    if (!job.files.contains(path) && fingerprint_of(path) != fingerprint) return false;
  }
  ++counts_[found->second.exit_code];
  if (kept_.standings) standings_[found->first] = found->second.standing;
  if (kept_.reports) reports_.push_back({name_of_id(id), std::move(found->second.report)});
  return true;
}

void BatchResults::add(const Json& result) {
  ++counts_[result["exit_code"].get<int>()];
  if (kept_.standings) standings_[line_of(result["id"])] = Standing::of(result);
  if (kept_.reports) reports_.push_back({name_of_id(result["id"]), result});
  write_json_line(goes_to_stdout() ? STDOUT_FILENO : file_.get(), result);
}

int BatchResults::exit_code() const {
  for (const int code : {kExitFailure, exit_code_of(analysis::Verdict::reject),
                         exit_code_of(analysis::Verdict::inconclusive)}) {
    if (counts_.contains(code)) return code;
  }
  return 0;
}

void check_holds_no_results(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) return;
  std::ifstream file(path);
  std::string line;
  if (std::getline(file, line) && is_batch_result(Json::parse(line, nullptr, false)))
    throw Failure("--json would overwrite the batch's results in " + path);
}

std::string name_of_id(const Json& id) {
  return id.is_string() ? id.get<std::string>() : line_of(id);
}

void write_json_line(int descriptor, const Json& json) {
  write_results(descriptor, line_of(json) + '\n');
}

}  // namespace gaia::cli
