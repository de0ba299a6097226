#include "cli/commands/gate/cluster/node.h"

#include <algorithm>
#include <sstream>

#include "cli/commands/gate/batch_results.h"
#include "cli/commands/gate/local_judges.h"
#include "cli/commands/gate/parcel.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// The harness's source_view.py knows a node by this, which holds the driver's PYTHONPATH.
constexpr const char* kDriversPathVariable = "GAIA_TRACE_DRIVERS_PATH";
constexpr const char* kStoredInputsVariable = "FLASHINFER_TRACE_DIR";

// As in source_view.py. A node has packages of its own.
bool holds_packages(const fs::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator(folder, ignored), [](const auto& entry) {
    return entry.path().extension() == ".dist-info";
  });
}

std::string users_folders_in(const char* variable) {
  const char* const value = std::getenv(variable);
  std::istringstream entries(value != nullptr ? value : "");
  std::string folders;
  for (std::string entry; std::getline(entries, entry, ':');) {
    const fs::path folder = fs::current_path() / entry;
    if (!holds_packages(folder)) folders += (folders.empty() ? "" : ":") + folder.string();
  }
  return folders;
}

void adopt_settings(const Json& settings, GateOptions& options) {
  options.device = settings.at("device");
  options.jobs = settings.at("jobs");
  options.is_unconfined = settings.at("unconfined");
  if (settings.at("strict")) options.judging.saved.push_back({trace::option::kStrict, ""});
  options.judging.suppressions =
      analysis::parse_suppressions(settings.at("suppressions").get<std::string>());
  for (const auto& variable : settings.at("variables").items())
    setenv(variable.key().c_str(), variable.value().get<std::string>().c_str(), 1);
}

std::string with_replaced(std::string text, const fs::path& old, const std::string& by) {
  // The text is JSON, in which a path may have escapes.
  const auto inside = [](const std::string& plain) {
    const std::string quoted = line_of(plain);
    return quoted.substr(1, quoted.size() - 2);
  };
  const std::string sought = inside(old);
  const std::string put = inside(by);
  for (std::size_t at = 0; (at = text.find(sought, at)) != std::string::npos; at += put.size())
    text.replace(at, sought.size(), put);
  return text;
}

class Node {
 public:
  Node(GateOptions options, const Json& settings, LineReader& orders)
      : options_(std::move(options)),
        orders_(orders),
        mirror_(fs::canonical(inbox_.root()) / "mirror"),
        current_(mirrored(settings.at("current").get<std::string>())) {
    adopt_settings(settings, options_);
    fs::create_directories(current_);
    fs::current_path(current_);
    judges_.emplace(options_);
  }

  void run() {
    for (bool has_greeted = false; !orders_.is_exhausted();) {
      while (const std::optional<std::string> line = orders_.take()) admit(Json::parse(*line));
      while (std::optional<Judgement> judgement = judges_->take()) answer(std::move(*judgement));
      if (!judges_->machines().empty() && !std::exchange(has_greeted, true)) {
        write_json_line(STDOUT_FILENO, {{"machine", judges_->machines().front()},
                                        {"capacity", judges_->capacity()},
                                        {"inbox", inbox_.root()}});
      }
      std::vector<pollfd> others{{orders_.descriptor(), POLLIN, 0}};
      judges_->wait(others);
      if (others.front().revents != 0) orders_.fill();
    }
  }

 private:
  struct Guest {
    std::set<fs::path> files;
    std::string graph;  // where the driver wants it
  };

  [[nodiscard]] fs::path folder_of(std::size_t number) const {
    return inbox_.root() / std::to_string(number);
  }

  // The driver's current folder may not exist here. So the harness works in an empty likeness of
  // it, in which each file has a second name.
  [[nodiscard]] fs::path mirrored(const fs::path& path) const {
    return mirror_ / path.relative_path();
  }

  void settle_in(Job& job) const {
    for (Sources* const sources : {&job.reference_sources, &job.candidate_sources}) {
      for (const fs::path& path : sources->exposed) {
        if (fingerprint_of(path) == job.files.at(path).fingerprint) continue;
        throw Failure(path.string() +
                      " is named by its absolute path, at which a compiler would look on the node, "
                      "and the node has no such file or another. Name it relative to __file__, so "
                      "that it travels");
      }
      for (const fs::path& path : std::set(sources->files)) {
        job.files.emplace(mirrored(path), job.files.at(path));
        sources->files.insert(mirrored(path));
      }
      // The harness would link to all that this machine has in the others.
      sources->folders = {current_};
    }
    job.arrival = std::chrono::system_clock::now();
  }

  void admit(const Json& order) {
    const std::size_t number = order.at("job");
    Guest& guest = guests_[number];
    try {
      Task task{number, unpack_job(order.at("parcel"), folder_of(number))};
      settle_in(task.job);
      for (const fs::path& path : task.job.reference_sources.files) guest.files.insert(path);
      guest.graph = task.job.options["emit-graph"];
      if (!guest.graph.empty()) task.job.options["emit-graph"] = folder_of(number) / kGraphOfNode;
      if (order.at("wants-trace")) task.trace = folder_of(number) / kTraceOfNode;
      judges_->submit(std::move(task));
    } catch (const std::runtime_error& fault) {
      answer({number, error_line(fault.what())});
    }
  }

  void answer(Judgement judgement) {
    const Guest guest = std::move(guests_.at(judgement.number));
    guests_.erase(judgement.number);
    Json sought = Json::array();
    for (const fs::path& path : judgement.sought_in_place) {
      if (!guest.files.contains(path))
        sought.push_back({{"path", path}, {"fingerprint", fingerprint_of(path)}});
    }
    // The driver lists the files, under their own names.
    judgement.line.erase("files");
    const std::string reply = line_of({{"job", judgement.number},
                                       {"line", std::move(judgement.line)},
                                       {"sol-lines", std::move(judgement.sol_lines)},
                                       {"machine", judgement.machine},
                                       {"sought", std::move(sought)}});
    const fs::path graph = folder_of(judgement.number) / kGraphOfNode;
    write_json_line(STDOUT_FILENO, Json::parse(with_replaced(with_replaced(reply, mirror_, ""),
                                                             graph, guest.graph)));
  }

  GateOptions options_;
  LineReader& orders_;
  SignalInbox signals_;  // so that no request to stop comes before the inbox is removed
  Workspace inbox_;
  fs::path mirror_;
  fs::path current_;
  std::optional<LocalJudges> judges_;
  std::map<std::size_t, Guest> guests_;
};

}  // namespace

Json node_settings(const GateOptions& options) {
  return {{"device", options.device},
          {"jobs", options.jobs},
          {"unconfined", options.is_unconfined},
          {"strict", options.judging.given(trace::option::kStrict) != nullptr},
          {"suppressions", suppression_lines(options.judging)},
          {"current", fs::current_path()},
          {"variables",
           {{kDriversPathVariable, users_folders_in("PYTHONPATH")},
            {kStoredInputsVariable, users_folders_in(kStoredInputsVariable)}}}};
}

int serve_as_node(GateOptions options) {
  LineReader orders(STDIN_FILENO);
  std::optional<std::string> settings;
  while (!(settings = orders.take()) && !orders.is_exhausted()) orders.fill();
  if (!settings) return 0;
  try {
    Node(std::move(options), Json::parse(*settings), orders).run();
  } catch (const Refusal& refusal) {
    write_json_line(STDOUT_FILENO, {{"refusal", refusal.what()}});
    throw;
  }
  return 0;
}

}  // namespace gaia::cli
