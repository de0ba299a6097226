#include "cli/commands/gate/manifest.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "cli/os/line_reader.h"

namespace gaia::cli {
namespace {

GivenModel model_in(const Json& entry, const std::string& key) {
  const Json given = entry.value(key, Json());
  if (given.is_string() && !given.get<std::string>().empty()) return {given};
  if (given.is_object() && given.value("text", Json()).is_string()) {
    const Json name = given.value("name", Json(key + ".py"));
    if (name.is_string() && given.size() == 1 + given.count("name"))
      return {name, given["text"].get<std::string>()};
  }
  throw Failure(fmt::format(
      "it needs a `{}`, the path of a file or an object with its `text` and perhaps a `name`",
      key));
}

}  // namespace

Descriptor open_manifest(const std::string& path) {
  if (path == "-") return {fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "cannot read the manifest"};
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw Failure("cannot read " + path, EISDIR);
  return {open(path.c_str(), O_RDONLY | O_CLOEXEC), ("cannot read " + path).c_str()};
}

Manifest::Manifest(int source, std::filesystem::path base, Json defaults, Backlog& backlog)
    : base_(std::move(base)),
      defaults_(std::move(defaults)),
      backlog_(backlog),
      news_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"),
      stop_(eventfd(0, EFD_CLOEXEC), "eventfd"),
      thread_([this, source] {
        std::exception_ptr failure;
        try {
          read_lines(source);
        } catch (...) {
          failure = std::current_exception();
        }
        const std::lock_guard lock(mutex_);
        failure_ = failure;
        has_ended_ = true;
        eventfd_write(news_.get(), 1);
      }) {}

Manifest::~Manifest() {
  is_stopping_ = true;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

std::deque<ManifestEntry> Manifest::take() {
  const std::lock_guard lock(mutex_);
  eventfd_t count = 0;
  eventfd_read(news_.get(), &count);
  if (failure_) std::rethrow_exception(failure_);
  is_exhausted_ = has_ended_;
  return std::exchange(entries_, {});
}

void Manifest::read_lines(int source) {
  for (LineReader lines(source); !lines.is_exhausted();) {
    std::array<pollfd, 2> awaited{{{source, POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
    if (poll(awaited.data(), awaited.size(), -1) < 0) continue;
    if (is_stopping_) return;
    lines.fill();
    const WallTime arrival = std::chrono::system_clock::now();
    for (std::optional<std::string> line; !is_stopping_ && (line = lines.take());)
      admit(*line, arrival);
  }
  if (!has_entries_) throw Failure("the manifest lists no candidate");
}

// A faulty line gets its own result, and holds up no other.
void Manifest::admit(const std::string& line, WallTime arrival) {
  ++line_number_;
  if (!has_entries_ && line.find('\0') != std::string::npos)
    throw Failure("the manifest is not UTF-8 text");
  if (is_blank_line(line)) return;
  has_entries_ = true;
  const Json entry = Json::parse(line, nullptr, false);
  ManifestEntry admitted{entry.is_object() ? entry.value("id", Json()) : Json(), ""};
  try {
    backlog_.push({admitted.id, job_of(entry, admitted.id, arrival)});
  } catch (const std::exception& fault) {
    admitted.fault = fmt::format("line {} of the manifest: {}", line_number_, fault.what());
  }
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(admitted));
  eventfd_write(news_.get(), 1);
}

Job Manifest::job_of(const Json& entry, const Json& id, WallTime arrival) {
  if (!entry.is_object()) throw Failure("it is no JSON object; write one whole object a line");
  if (!id.is_string() && !id.is_number_integer())
    throw Failure("it needs an `id`, a string or a whole number");
  if (!ids_.insert(line_of(id)).second) throw Failure("an earlier line has the same id");
  for (const auto& field : entry.items()) {
    if (!std::set<std::string>{"id", "reference", "candidate", "options"}.contains(field.key())) {
      throw Failure("`" + field.key() + "` is none of id, reference, candidate and options");
    }
  }
  const GivenModel reference = model_in(entry, "reference");
  const GivenModel candidate = model_in(entry, "candidate");
  Json options = defaults_;
  // A table that is written out as JSON lines has null where a row has no value.
  if (entry.contains("options") && !entry["options"].is_null())
    override_job_options(options, entry["options"]);
  return make_job(reference, candidate, std::move(options), base_, arrival);
}

}  // namespace gaia::cli
