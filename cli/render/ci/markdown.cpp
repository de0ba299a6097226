#include "cli/render/ci/markdown.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "analysis/report/formats.h"
#include "cli/os/files.h"
#include "cli/render/ci/markdown_text.h"

namespace gaia::cli {
namespace {

using markdown::advice;
using markdown::code;
using markdown::prose;
using markdown::table_head;
using markdown::table_row;

constexpr std::size_t kMostTableRows = 200;
constexpr std::size_t kMostListed = 20;
constexpr std::size_t kMostFurtherLines = 3;
constexpr std::size_t kMostSummaryBytes = std::size_t{256} << 10;

// The gravest first.
constexpr std::array kOutcomes{"error", "reject", "inconclusive", "pass"};

std::size_t outcome_of(const LabelledReport& report) {
  const auto* const found = std::ranges::find(kOutcomes, text_at(report.json, "verdict"));
  return found == kOutcomes.end() ? 0 : static_cast<std::size_t>(found - kOutcomes.begin());
}

std::string duration_at(const Json& object, const char* key) {
  const Json& us = member(object, key);
  return us.is_null() ? "" : analysis::duration_text(us.get<double>());
}

std::string ratio_at(const Json& object, const char* key) {
  const Json& ratio = member(object, key);
  if (ratio.is_null()) return "";
  std::string text = fmt::format("{:.2f}×", ratio.get<double>());
  if (const Json& interval = member(object, (std::string(key) + "_interval").c_str());
      !interval.is_null()) {
    text += fmt::format(" ({:.2f} to {:.2f})", interval.at("low").get<double>(),
                        interval.at("high").get<double>());
  }
  return text;
}

std::string reasons_of(const Json& report) {
  std::set<std::string> ids;
  for (const Json& finding : member(report, "findings")) ids.insert(code(text_at(finding, "rule")));
  for (const Json& cause : member(report, "causes")) ids.insert(code(text_at(cause, "id")));
  return fmt::format("{}", fmt::join(ids, ", "));
}

class MarkdownSummary {
 public:
  explicit MarkdownSummary(const Checkout& checkout) : checkout_(checkout) {}

  std::string of_one(const LabelledReport& labelled) && {
    const Json& report = labelled.json;
    out_ += fmt::format("## gaia-trace: {}\n", kOutcomes.at(outcome_of(labelled)));
    std::vector<std::string> command;
    for (const Json& word : member(member(report, "provenance"), "command")) {
      const auto text = word.get<std::string>();
      command.push_back(text.starts_with('/') ? checkout_.find(text).value_or(text) : text);
    }
    out_ += "\nCommand: " + code(fmt::format("{}", fmt::join(command, " "))) + '\n';
    if (const std::string speedup = ratio_at(report, "speedup"); !speedup.empty())
      out_ += "\n**Speed-up: " + speedup + "**\n";
    add_faults(report);
    add_pairs(member(member(report, "comparison"), "pairs"));
    report.contains("checks") ? add_gates(report) : add_benchmarks(report);
    add_each(member(report, "notes"), kMostListed,
             [&](const Json& note) { out_ += "\nNote: " + prose(note.get<std::string>()) + '\n'; });
    add_each(member(report, "suppressed"), kMostListed, [&](const Json& finding) {
      out_ += fmt::format("\nSuppressed: {} at {}\n", code(text_at(finding, "rule")),
                          place_text(member(finding, "stack")));
    });
    add_each(member(report, "set_aside"), kMostListed, [&](const Json& remark) {
      out_ += fmt::format("\nSet aside at {}: {}\n",
                          place_text(member(remark.at("sites").at(0), "stack")),
                          prose(text_at(remark, "message")));
    });
    return std::move(out_) + '\n';
  }

  std::string of_several(std::span<const LabelledReport> reports) && {
    std::vector<const LabelledReport*> sorted;
    std::array<std::size_t, kOutcomes.size()> counts{};
    for (const LabelledReport& report : reports) {
      sorted.push_back(&report);
      ++counts.at(outcome_of(report));
    }
    std::ranges::stable_sort(sorted, {}, [](const auto* report) { return outcome_of(*report); });
    std::vector<std::string> tally;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts.at(i) > 0) tally.push_back(fmt::format("{} {}", counts.at(i), kOutcomes.at(i)));
    }
    if (tally.empty()) return out_ + "## gaia-trace: nothing was judged\n\n";
    out_ += fmt::format("## gaia-trace: {}\n", fmt::join(tally, ", "));
    out_ += table_head({"verdict", "of", "speed-up", "findings and causes"});
    add_each(sorted, kMostTableRows, [&](const LabelledReport* report) {
      out_ += table_row({kOutcomes.at(outcome_of(*report)), code(report->label),
                         ratio_at(report->json, "speedup"), reasons_of(report->json)});
    });
    std::erase_if(sorted, [](const LabelledReport* report) {
      return outcome_of(*report) > 0 && reasons_of(report->json).empty();
    });
    add_each(sorted, kMostTableRows, [&](const LabelledReport* report) {
      out_ += fmt::format("\n### {}: {}\n", code(report->label), kOutcomes.at(outcome_of(*report)));
      add_faults(report->json);
    });
    return std::move(out_) + '\n';
  }

 private:
  void add_each(const auto& items, std::size_t most, auto&& add) {
    std::size_t added = 0;
    for (const auto& item : items) {
      if (added == most || out_.size() > kMostSummaryBytes) break;
      add(item);
      ++added;
    }
    if (added < items.size()) out_ += fmt::format("\nAnd {} more.\n", items.size() - added);
  }

  [[nodiscard]] std::string place_text(const Json& stack) const {
    const std::optional<SourcePlace> place = checkout_.place_of(stack);
    if (!place || place->path.empty()) return "an unknown place";
    const std::string path = place->is_in_checkout
                                 ? place->path
                                 : std::filesystem::path(place->path).filename().string();
    return code(place->line != 0 ? fmt::format("{}:{}", path, place->line) : path);
  }

  void add_faults(const Json& report) {
    if (const std::string error = text_at(report, "error"); !error.empty())
      out_ += "\n**error**: " + prose(error) + '\n';
    add_each(member(report, "causes"), kMostListed, [&](const Json& cause) {
      out_ += fmt::format("\n**cause** {}: {}\n", code(text_at(cause, "id")),
                          prose(text_at(cause, "message")));
    });
    add_each(member(report, "findings"), kMostListed,
             [&](const Json& finding) { add_finding(finding); });
  }

  void add_finding(const Json& finding) {
    const std::string severity = text_at(finding, "severity");
    out_ += fmt::format("\n**{}** {}: {}\n\n",
                        severity == "error" || severity == "warning" ? severity : "note",
                        code(text_at(finding, "rule")), prose(text_at(finding, "message")));
    const auto add_site = [&](const Json& site) {
      const std::string description = prose(text_at(site, "description"));
      out_ += fmt::format("- {}{}{}\n", place_text(member(site, "stack")),
                          description.empty() ? "" : " ", description);
    };
    add_each(member(finding, "sites"), kMostListed, add_site);
    if (const Json& more = member(finding, "more_sites"); !more.empty()) {
      out_ += "\nLikewise:\n\n";
      add_each(more, kMostFurtherLines, add_site);
    }
    if (const std::size_t count = member(finding, "benchmarks").size(); count > 1)
      out_ += fmt::format("\nIt shows in {} benchmarks.\n", count);
    out_ += markdown::quoted_output(text_at(finding, "output"));
    for (const auto& [key, heading] : {std::pair("explanation", "Why"), {"fix", "Fix"}}) {
      if (const std::string text = text_at(finding, key); !text.empty())
        out_ += fmt::format("\n{}: {}\n", heading, advice(text));
    }
  }

  void add_table(const std::vector<std::string>& names, const auto& items, auto&& cells_of) {
    if (!items.empty()) out_ += table_head(names);
    add_each(items, kMostTableRows, [&](const Json& item) { out_ += table_row(cells_of(item)); });
  }

  using Cells = std::vector<std::string>;

  void add_pairs(const Json& pairs) {
    add_table({"timed at", "baseline", "candidate", "reads as"}, pairs, [](const Json& pair) {
      return Cells{code(text_at(pair.at("candidate"), "location")),
                   duration_at(pair.at("baseline"), "reported_us"),
                   duration_at(pair.at("candidate"), "reported_us"),
                   ratio_at(pair, "claimed_ratio")};
    });
  }

  void add_benchmarks(const Json& report) {
    Json own = Json::array();
    for (const Json& benchmark : member(report, "benchmarks")) {
      const bool is_subject = benchmark.value("part", "subject") == "subject";
      if (!benchmark.value("library", false) && benchmark.value("judged", true) && is_subject)
        own.push_back(benchmark);
    }
    add_table({"timed at", "label", "main kernel", "grid", "windows", "reported", "the work takes"},
              own, [&](const Json& benchmark) {
                const Json& stack = member(benchmark, "stack");
                const auto caller = benchmark.value("caller", std::size_t{0});
                const Json& grid = member(member(benchmark, "main_kernel"), "grid");
                return Cells{
                    place_text(caller == 0 ? stack : Json::array({stack.at(caller)})),
                    code(text_at(benchmark, "label")),
                    code(text_at(member(benchmark, "main_kernel"), "name")),
                    grid.is_null()
                        ? ""
                        : fmt::format("{}", fmt::join(grid.get<trace::Dimensions>(), " × ")),
                    std::to_string(benchmark.value("windows", std::size_t{0})),
                    duration_at(benchmark, "reported_us"),
                    duration_at(benchmark, "actual_us")};
              });
  }

  void add_gates(const Json& report) {
    add_table({"check", "status", "detail"}, member(report, "checks"), [](const Json& check) {
      return Cells{prose(text_at(check, "name")), prose(text_at(check, "status")),
                   prose(text_at(check, "detail"))};
    });
    add_table({"workload", "values", "baseline", "candidate", "speed-up"},
              member(report, "workloads"), [](const Json& workload) {
                return Cells{code(text_at(workload, "description")),
                             prose(text_at(workload, "status")),
                             duration_at(workload, "baseline_us"),
                             duration_at(workload, "candidate_us"), ratio_at(workload, "speedup")};
              });
  }

  const Checkout& checkout_;
  std::string out_{kSummaryMark};
};

}  // namespace

std::string render_markdown(std::span<const LabelledReport> reports, const Checkout& checkout) {
  if (reports.size() == 1 && reports.front().label.empty())
    return MarkdownSummary(checkout).of_one(reports.front());
  return MarkdownSummary(checkout).of_several(reports);
}

}  // namespace gaia::cli
