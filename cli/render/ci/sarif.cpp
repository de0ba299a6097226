#include "cli/render/ci/sarif.h"

#include <fmt/core.h>
#include <sha2.h>

#include <array>
#include <cctype>
#include <map>

#include "analysis/report/formats.h"
#include "cli/os/terminal.h"

namespace gaia::cli {
namespace {

constexpr const char* kSarifSchema =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr std::size_t kLongestSarifText = 1000;
constexpr std::size_t kMostMessagesOfResult = 5;

// Braces would be placeholders, and brackets a link.
std::string plain_message(std::string_view text) {
  std::string escaped;
  for (const char byte : shortened(text, kLongestSarifText)) {
    if (byte == '{' || byte == '}') escaped += byte;
    if (byte == '[' || byte == ']' || byte == '\\') escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

Json message_json(std::string_view text) { return {{"text", plain_message(text)}}; }

std::string uri_of(const SourcePlace& place) {
  std::string uri = place.path.starts_with('/') ? "file://" : "";
  for (const char byte : place.path) {
    const auto value = static_cast<unsigned char>(byte);
    const bool is_kept =
        std::isalnum(value) != 0 || std::string_view("/-._~").find(byte) != std::string_view::npos;
    uri += is_kept ? std::string(1, byte) : fmt::format("%{:02X}", value);
  }
  return uri;
}

Json location_json(const SourcePlace& place) {
  Json artifact{{"uri", uri_of(place)}};
  if (place.is_in_checkout) artifact["uriBaseId"] = "%SRCROOT%";
  return {{"physicalLocation",
           {{"artifactLocation", std::move(artifact)},
            {"region", {{"startLine", std::max(place.line, 1U)}}}}}};
}

// Of nothing that an edit elsewhere or another run changes: no line, time or address. A lambda's
// name ends in an offset.
std::string identity_of(const std::string& rule, const SourcePlace& place) {
  const std::string path =
      place.is_in_checkout ? place.path : std::filesystem::path(place.path).filename().string();
  return rule + '\0' + path + '\0' + place.function.substr(0, place.function.find('#'));
}

std::string fingerprint(const std::string& identity) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  return SHA256Data(reinterpret_cast<const std::uint8_t*>(identity.data()), identity.size(),
                    digest.data());
}

std::vector<Json> sites_of(const Json& finding) {
  std::vector<Json> sites;
  for (const char* const key : {"sites", "more_sites"}) {
    for (const Json& site : member(finding, key)) sites.push_back(site);
  }
  return sites;
}

class SarifRun {
 public:
  explicit SarifRun(const Checkout& checkout) : checkout_(checkout) {}

  void add(const LabelledReport& report) {
    const std::string prefix = report.label.empty() ? "" : report.label + ": ";
    for (const Json& finding : member(report.json, "findings"))
      add_finding(report.json, prefix, finding, false);
    for (const Json& finding : member(report.json, "suppressed"))
      add_finding(report.json, prefix, finding, true);
    const std::string verdict = text_at(report.json, "verdict");
    is_complete_ = is_complete_ && (verdict == "pass" || verdict == "reject");
    if (const std::string error = text_at(report.json, "error"); !error.empty())
      notifications_.push_back({{"level", "error"}, {"message", message_json(prefix + error)}});
    for (const Json& cause : member(report.json, "causes")) {
      const std::string message = prefix + text_at(cause, "message");
      notifications_.push_back({{"level", "warning"}, {"message", message_json(message)}});
      // A pull request shows only results, and would look clean without one.
      if (verdict == "inconclusive") add_cause(report.json, text_at(cause, "id"), message);
    }
  }

  [[nodiscard]] Json json() const {
    Json rules = Json::array();
    for (const auto& rule : rules_) rules.push_back(rule.second);
    Json results = Json::array();
    std::map<std::string, std::size_t> ordinals;
    for (const auto& [key, result] : results_) {
      const std::string identity = identity_of(result.rule, result.place);
      Json json = result_json(result);
      json["partialFingerprints"]["gaiaTrace/v1"] =
          fmt::format("{}:{}", fingerprint(identity), ++ordinals[identity]);
      results.push_back(std::move(json));
    }
    const Json driver{
        {"name", "gaia-trace"}, {"version", GAIA_VERSION}, {"rules", std::move(rules)}};
    const Json invocation{{"executionSuccessful", is_complete_},
                          {"toolExecutionNotifications", notifications_}};
    return {{"tool", {{"driver", driver}}},
            {"invocations", Json::array({invocation})},
            {"results", std::move(results)}};
  }

 private:
  struct Result {
    std::string rule;
    std::string level;
    bool is_suppressed = false;
    SourcePlace place;
    std::string advice;
    Json related = Json::array();
    std::vector<std::string> messages;
  };

  // A service shows no result without a file, so the first that is in the checkout is taken.
  [[nodiscard]] SourcePlace place_in(const Json& report, const Json& finding) const {
    std::vector<std::optional<SourcePlace>> places;
    for (const Json& site : sites_of(finding))
      places.push_back(checkout_.place_of(member(site, "stack")));
    const Json& command = member(member(report, "provenance"), "command");
    const bool is_gate = report.contains("checks");
    const Json& benchmarks = member(report, "benchmarks");
    if (!is_gate && !benchmarks.empty()) {
      const Json& index = member(finding, "benchmark");
      const Json& benchmark = benchmarks.at(index.is_null() ? 0 : index.get<std::size_t>());
      places.push_back(checkout_.place_of(member(benchmark, "stack")));
    }
    // A gate's command ends with the candidate. Another names a script, a binary or a test's id.
    for (std::size_t i = is_gate && !command.empty() ? command.size() - 1 : 0; i < command.size();
         ++i) {
      const auto word = command.at(i).get<std::string>();
      const std::optional<std::string> path = checkout_.find(word.substr(0, word.find("::")));
      places.emplace_back(SourcePlace{path.value_or(word), path.has_value()});
    }
    std::optional<SourcePlace> first;
    for (const std::optional<SourcePlace>& place : places) {
      if (place && place->is_in_checkout) return *place;
      if (place && !first && !place->path.empty()) first = place;
    }
    return first.value_or(SourcePlace{"."});
  }

  void add_finding(const Json& report, const std::string& prefix, const Json& finding,
                   bool is_suppressed) {
    const std::string id = text_at(finding, "rule");
    if (const std::optional<analysis::Rule> rule = analysis::find_rule(id)) {
      const analysis::RuleEntry& entry = entry_of(*rule);
      describe_rule(id, entry.summary, entry.evidence, entry.advice);
    }
    // Not every service honours `suppressions`, and an error would fail its check.
    Result result{id, is_suppressed ? "note" : text_at(finding, "severity"), is_suppressed,
                  place_in(report, finding)};
    for (const auto& [key, opening] : {std::pair("explanation", "\n\n"), {"fix", "\n\nFix: "}}) {
      if (const std::string text = text_at(finding, key); !text.empty())
        result.advice += opening + plain_message(text);
    }
    for (const Json& site : sites_of(finding)) {
      const std::optional<SourcePlace> place = checkout_.place_of(member(site, "stack"));
      const std::string description = text_at(site, "description");
      if (!place || place->path.empty() || description.empty()) continue;
      Json location = location_json(*place);
      location["id"] = result.related.size() + 1;
      location["message"] = message_json(description);
      result.related.push_back(std::move(location));
    }
    merge(result, prefix + text_at(finding, "message"));
  }

  void add_cause(const Json& report, const std::string& id, const std::string& message) {
    Result result{"inconclusive-" + id, "warning", false, place_in(report, Json())};
    if (const std::optional<analysis::CauseId> cause = analysis::find_cause(id)) {
      const analysis::CauseEntry& entry = entry_of(*cause);
      const std::string summary = fmt::format("there is no verdict, because {}", entry.summary);
      describe_rule(result.rule, summary, summary, entry.advice);
      result.advice = "\n\nFix: " + plain_message(entry.advice);
    }
    merge(result, message);
  }

  void describe_rule(const std::string& id, std::string_view summary, std::string_view evidence,
                     std::string_view advice) {
    rules_[id] = {{"id", id},
                  {"shortDescription", message_json(summary)},
                  {"fullDescription", message_json(evidence)},
                  {"help", message_json(advice)}};
  }

  void merge(const Result& result, const std::string& message) {
    const Key key{result.place.path, result.place.line, result.rule, result.level,
                  result.is_suppressed};
    results_.try_emplace(key, result).first->second.messages.push_back(message);
  }

  static Json result_json(const Result& result) {
    std::string text;
    const std::size_t shown = std::min(result.messages.size(), kMostMessagesOfResult);
    for (std::size_t i = 0; i < shown; ++i)
      text += (i > 0 ? "\n" : "") + plain_message(result.messages[i]);
    if (shown < result.messages.size())
      text += fmt::format("\nand {} more", result.messages.size() - shown);
    Json json{{"ruleId", result.rule},
              {"level", result.level},
              {"message", {{"text", text + result.advice}}},
              {"locations", Json::array({location_json(result.place)})},
              {"relatedLocations", result.related},
              {"occurrenceCount", result.messages.size()},
              {"suppressions", Json::array()}};
    if (result.is_suppressed)
      json["suppressions"].push_back({{"kind", "external"}, {"status", "accepted"}});
    return json;
  }

  // In the order of the lines, which then tells apart those of one function.
  using Key = std::tuple<std::string, std::uint32_t, std::string, std::string, bool>;

  const Checkout& checkout_;
  std::map<std::string, Json> rules_;
  std::map<Key, Result> results_;
  Json notifications_ = Json::array();
  bool is_complete_ = true;
};

}  // namespace

std::string render_sarif(std::span<const LabelledReport> reports, const Checkout& checkout) {
  SarifRun run(checkout);
  for (const LabelledReport& report : reports) run.add(report);
  const Json log{
      {"$schema", kSarifSchema}, {"version", "2.1.0"}, {"runs", Json::array({run.json()})}};
  return log.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace gaia::cli
