#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "analysis/report/formats.h"
#include "analysis/report/mistakes.h"
#include "cli/render/benchmarks_text.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;

constexpr std::size_t kDiagramCells = 56;
constexpr std::size_t kMostFurtherSites = 3;

std::string function_of(const SourceStack& stack) {
  return stack.empty() ? "" : printable(stack.front().function.substr(0, kLongestName));
}

// A vendor's kernel may have a name as long as two lines.
std::string description_of(const Site& site) {
  std::string text;
  for (std::string_view rest = site.description; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' ', 1));
    const std::string_view kept = beginning_of(word, kLongestName);
    text += printable(kept) + (kept.size() < word.size() ? "…" : "");
    rest.remove_prefix(word.size());
  }
  return text;
}

// A warning of a warm-up, or of a step that the same timer seldom sees.
bool is_side_issue(const Report& report, const Finding& finding) {
  constexpr std::size_t kLeastLeadOfSteadyState = 4;
  const BenchmarkSummary& own = benchmark_of(report, finding);
  const auto outweighs = [&](const BenchmarkSummary& other) {
    return own.sweep && other.sweep == own.sweep &&
           other.windows >= kLeastLeadOfSteadyState * own.windows;
  };
  return finding.severity != Severity::error &&
         (own.part != Part::subject || std::ranges::any_of(report.benchmarks, outweighs));
}

class TextReport {
 public:
  TextReport(const Report& report, const Painter& paint) : report_(report), paint_(paint) {}

  std::string render() {
    add_headline();
    if (report_.comparison) out_ += render_comparison(*report_.comparison, paint_);
    blank_line();
    std::vector<Mistake> mistakes = mistakes_of(report_);
    const std::size_t suppressed =
        std::erase_if(mistakes, [](const Mistake& mistake) { return mistake.finding->suppressed; });
    std::erase_if(mistakes, [&](const Mistake& mistake) {
      return benchmark_of(report_, *mistake.finding).by_library;
    });
    if (report_.command == Command::gate) {
      out_ += render_gates(report_, paint_);
      std::ranges::stable_sort(mistakes, {},
                               [](const Mistake& mistake) { return mistake.finding->benchmark; });
      for (const Mistake& mistake : mistakes) add_mistake(mistake);
    } else {
      add_with_benchmarks(std::move(mistakes));
    }
    blank_line();
    out_ += render_repeats(report_);
    out_ += render_remarks(report_, paint_);
    add_notes(suppressed);
    while (out_.ends_with("\n\n")) out_.pop_back();
    return std::move(out_);
  }

 private:
  void blank_line() {
    if (!out_.ends_with("\n\n")) out_ += '\n';
  }

  void add_headline() {
    out_ += render_headline(report_, paint_);
    blank_line();
    for (const Cause& cause : report_.causes) {
      out_ += fmt::format("{}: {}\n",
                          paint_(Style::yellow, fmt::format("cause[{}]", entry_of(cause.id).id)),
                          printable(cause.message));
    }
    blank_line();
  }

  // Each mistake follows the benchmarks in which it shows. The steady state comes before a warning
  // that concerns only a warm-up or a rare step.
  void add_with_benchmarks(std::vector<Mistake> mistakes) {
    std::stable_partition(mistakes.begin(), mistakes.end(),
                          [](const Mistake& mistake) { return !mistake.finding->benchmark; });
    const auto first_aside = std::stable_partition(
        mistakes.begin(), mistakes.end(),
        [&](const Mistake& mistake) { return !is_side_issue(report_, *mistake.finding); });
    const std::span asides(first_aside, mistakes.end());
    std::set<std::size_t> held_back;
    for (const Mistake& mistake : asides)
      held_back.insert(mistake.benchmarks.begin(), mistake.benchmarks.end());
    add_each({mistakes.begin(), first_aside});
    out_ += rows_.of_the_rest(held_back);
    if (!asides.empty()) blank_line();
    add_each(asides);
  }

  void add_each(std::span<Mistake> mistakes) {
    for (auto mistake = mistakes.begin(); mistake != mistakes.end(); ++mistake) {
      if (const std::optional<std::size_t> lead = mistake->finding->benchmark) {
        out_ += rows_.of_mistake(*lead, mistake->benchmarks);
        // A benchmark's mistakes stay together.
        std::stable_partition(mistake + 1, mistakes.end(), [&](const Mistake& later) {
          return std::ranges::binary_search(mistake->benchmarks, later.finding->benchmark);
        });
      }
      add_mistake(*mistake);
    }
  }

  void add_mistake(const Mistake& mistake) {
    const Finding& finding = *mistake.finding;
    blank_line();
    const std::string tag =
        fmt::format("{}[{}]", name_of(finding.severity), entry_of(finding.rule).id);
    out_ += fmt::format(
        "{}: {}\n", paint_(finding.severity == Severity::error ? Style::red : Style::yellow, tag),
        printable(finding.message));
    add_sites(finding.sites);
    add_further(mistake);
    blank_line();
    add_diagram(finding.diagram);
    add_output(finding.output);
    blank_line();
    if (!finding.explanation.empty()) out_ += wrapped(printable(finding.explanation), "  ");
    if (!finding.fix.empty())
      out_ += fmt::format("  {} {}\n", paint_(Style::green, "fix:"), printable(finding.fix));
    blank_line();
  }

  void add_further(const Mistake& mistake) {
    std::vector<std::string> parts;
    if (const std::size_t lines = mistake.more_sites.size(); lines > 0) {
      const std::size_t shown = report_.is_verbose() ? lines : std::min(lines, kMostFurtherSites);
      std::vector<std::string> places;
      for (const Site* const site : std::span(mistake.more_sites).first(shown))
        places.push_back(printable(location_text(site->stack)));
      parts.push_back(fmt::format("from {}", fmt::join(places, ", ")));
      if (shown < lines) parts.back() += " and " + counted(lines - shown, "more line");
    }
    if (mistake.benchmarks.size() > 1)
      parts.push_back("in " + counted(mistake.benchmarks.size() - 1, "more benchmark"));
    if (!parts.empty())
      out_ += wrapped(fmt::format("and likewise {}", fmt::join(parts, ", and ")), "  ");
  }

  void add_output(const std::string& output) {
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) out_ += "  | " + printable(line) + '\n';
  }

  void add_sites(const std::vector<Site>& sites) {
    std::size_t location_columns = 0;
    std::size_t function_columns = 0;
    for (const Site& site : sites) {
      location_columns =
          std::max(location_columns, columns_of(printable(location_text(site.stack))));
      function_columns = std::max(function_columns, columns_of(function_of(site.stack)));
    }
    for (const Site& site : sites) {
      out_ += fmt::format("  {}  {}  {}\n",
                          padded(printable(location_text(site.stack)), location_columns),
                          padded(function_of(site.stack), function_columns), description_of(site));
      if (!site.source.empty()) out_ += "      | " + printable(site.source) + '\n';
    }
  }

  [[nodiscard]] std::string glyph(Diagram::Role role) const {
    switch (role) {
      case Diagram::Role::earlier:
        return paint_(Style::faint, "░");
      case Diagram::Role::inside:
        return "█";
      case Diagram::Role::escaping:
        return paint_(Style::red, "▓");
      case Diagram::Role::start_mark:
        return "[";
      default:
        return "]";
    }
  }

  // Each mark has a column of its own in every lane, so that no bar hides it.
  void add_diagram(const Diagram& diagram) {
    const auto cell_at = [](double time) {
      return static_cast<std::size_t>(std::lround(time * kDiagramCells));
    };
    const auto is_mark = [](const Diagram::Bar& bar) {
      return bar.role >= Diagram::Role::start_mark;
    };
    std::set<std::pair<std::size_t, Diagram::Role>, std::greater<>> marks;
    std::set<Diagram::Role> roles;
    std::size_t name_columns = 0;
    for (const Diagram::Lane& lane : diagram.lanes) {
      name_columns = std::max(name_columns, lane.name.size());
      for (const Diagram::Bar& bar : lane.bars) {
        roles.insert(bar.role);
        if (is_mark(bar)) marks.emplace(cell_at(bar.begin), bar.role);
      }
    }
    // Without a mark or other work to go by, the bars show nothing.
    if (roles.size() < 2) return;
    for (const Diagram::Lane& lane : diagram.lanes) {
      std::vector<std::string> cells(kDiagramCells + 1, " ");
      for (const Diagram::Bar& bar : lane.bars) {
        const std::size_t end = std::max(cell_at(bar.end), cell_at(bar.begin) + 1);
        for (std::size_t i = cell_at(bar.begin); i < end && !is_mark(bar); ++i)
          cells.at(i) = glyph(bar.role);
      }
      for (const auto& [cell, role] : marks) {
        const bool own = std::ranges::find(lane.bars, role, &Diagram::Bar::role) != lane.bars.end();
        cells.insert(cells.begin() + static_cast<std::ptrdiff_t>(cell), own ? glyph(role) : "┊");
      }
      std::string row = "  " + padded(lane.name, name_columns + 2);
      for (const std::string& cell : cells) row += cell;
      out_ += row.substr(0, row.find_last_not_of(' ') + 1) + '\n';
    }
    std::string legend = "  " + padded("", name_columns + 2);
    for (const auto& [role, meaning] : {std::pair(Diagram::Role::earlier, " earlier work   "),
                                        std::pair(Diagram::Role::inside, " timed   "),
                                        std::pair(Diagram::Role::escaping, " escaping   "),
                                        std::pair(Diagram::Role::start_mark, " ] the timer   ")}) {
      if (roles.contains(role)) legend += glyph(role) + meaning;
    }
    out_ += legend.substr(0, legend.find_last_not_of(' ') + 1) + '\n';
  }

  void add_notes(std::size_t suppressed) {
    blank_line();
    std::vector<std::string> notes = report_.notes;
    if (const auto count = std::ranges::count_if(report_.benchmarks, &BenchmarkSummary::by_library);
        count > 0) {
      notes.push_back(counted(static_cast<std::size_t>(count), "benchmark") +
                      " that libraries ran for themselves (autotuning): see the JSON report");
    }
    if (suppressed > 0) notes.push_back(counted(suppressed, "finding") + " suppressed");
    for (const std::string& note : notes) out_ += fmt::format("note: {}\n", printable(note));
    const std::string folded = joined({rows_.folded_text(), folded_remarks_text(report_)}, "; ");
    if (!folded.empty()) out_ += wrapped(printable("note: --verbose also lists " + folded), "");
  }

  const Report& report_;
  const Painter& paint_;
  BenchmarkRows rows_{report_, paint_};
  std::string out_;
};

}  // namespace

std::string render_text(const Report& report, const Painter& paint) {
  return TextReport(report, paint).render();
}

}  // namespace gaia::cli
