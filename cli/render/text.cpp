#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "analysis/model/symbols.h"
#include "analysis/report/formats.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;

constexpr std::size_t kDiagramCells = 56;
constexpr std::size_t kLongestName = 72;
constexpr std::size_t kMostSoundBenchmarks = 20;
constexpr std::size_t kMostFurtherSites = 8;
// Below this, a ratio between the two times is noise and tracer overhead.
constexpr double kRatioWorthShowing = 1.5;

std::string function_of(const SourceStack& stack) {
  return stack.empty() ? "" : printable(stack.front().function.substr(0, kLongestName));
}

// "sgemm<<<(64, 64)>>> and 2 other kernels; the device is busy for 97%"
std::string work_text(const BenchmarkSummary& benchmark) {
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  if (const auto [x, y, z] = benchmark.main_grid; x != 0) {
    const std::string depth = z > 1 ? fmt::format(", {}", z) : "";
    text = fmt::format("{}<<<{}>>>", printable(benchmark.main_kernel.substr(0, kLongestName)),
                       y > 1 || z > 1 ? fmt::format("({}, {}{})", x, y, depth) : std::to_string(x));
    if (benchmark.kernels.size() > 1)
      text += " and " + counted(benchmark.kernels.size() - 1, "other kernel");
  }
  if (benchmark.busy_share)
    add(fmt::format("the device is busy for {:.0f}%", 100 * *benchmark.busy_share));
  if (benchmark.written_bytes)
    add(*benchmark.written_bytes > 0 ? "it rewrites " + size_text(*benchmark.written_bytes)
                                     : "it rewrites no data");
  if (benchmark.follows_inputs)
    add(*benchmark.follows_inputs ? "the result follows the inputs"
                                  : "changed inputs change nothing");
  if (!benchmark.stir_problem.empty()) add("its inputs were not tested: " + benchmark.stir_problem);
  return text;
}

class TextReport {
 public:
  TextReport(const Report& report, const Painter& paint) : report_(report), paint_(paint) {}

  std::string render() {
    add_headline();
    if (report_.comparison) out_ += render_comparison(*report_.comparison, paint_);
    blank_line();
    const bool is_gate = report_.command == Command::gate;
    if (is_gate) out_ += render_gates(report_, paint_);
    add_findings(std::nullopt);
    std::size_t sound = 0;
    std::size_t by_libraries = 0;
    for (std::size_t i = 0; i < report_.benchmarks.size(); ++i) {
      if (report_.benchmarks[i].by_library) {
        ++by_libraries;
      } else if (is_gate) {
        add_findings(i);
      } else if (!findings_of(i).empty() || ++sound <= kMostSoundBenchmarks) {
        add_benchmark(report_.benchmarks[i]);
        add_findings(i);
      }
    }
    if (sound > kMostSoundBenchmarks) {
      out_ += fmt::format("and {} without findings\n",
                          counted(sound - kMostSoundBenchmarks, "more benchmark"));
    }
    blank_line();
    out_ += render_repeats(report_);
    out_ += render_remarks(report_, paint_);
    add_notes(by_libraries);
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

  void add_benchmark(const BenchmarkSummary& benchmark) {
    std::string name = printable(benchmark.harness.substr(0, kLongestName));
    if (!benchmark.label.empty())
      name += " \"" + printable(benchmark.label.substr(0, kLongestName)) + '"';
    std::string times;
    if (benchmark.reported_us) times = "reported " + duration_text(*benchmark.reported_us);
    const std::string joint = times.empty() ? "" : ", ";
    if (benchmark.actual_us) {
      times += joint +
               (report_.command == Command::verify && !benchmark.is_rewound ? "fenced "
                                                                            : "the work takes ") +
               duration_text(*benchmark.actual_us);
    } else if (benchmark.judged && !benchmark.actual_problem.empty()) {
      times += joint + "not fenced: " + benchmark.actual_problem;
    }
    const double reported = benchmark.reported_us.value_or(0);
    if (benchmark.needs_no_fence) {
      times += " (no fence was needed)";
    } else if (const double actual = benchmark.actual_us.value_or(0);
               reported > 0 && actual >= kRatioWorthShowing * reported) {
      times += fmt::format(" ({:.{}f}×)", actual / reported, actual < 10 * reported ? 1 : 0);
    }
    if (benchmark.speedup) times += fmt::format(", speed-up {:.2f}×", *benchmark.speedup);
    if (benchmark.claimed || benchmark.printed)
      times += benchmark.claimed ? " [claimed]" : " [printed]";
    if (!benchmark.judged) times += " [not judged]";
    const std::string what = fmt::format("{}  {}{}{}", printable(location_text(benchmark.stack)),
                                         name, name.empty() ? "" : ", ",
                                         counted(benchmark.windows, benchmark.kind + " window"));
    out_ += fmt::format("{}  {}\n", paint_(Style::bold, padded(what, 48)), times);
    if (const std::string work = work_text(benchmark); !work.empty())
      out_ += "    " + paint_(Style::faint, work) + '\n';
  }

  [[nodiscard]] std::vector<const Finding*> findings_of(
      std::optional<std::size_t> benchmark) const {
    std::vector<const Finding*> findings;
    for (const Finding& finding : report_.findings) {
      if (finding.benchmark == benchmark && !finding.suppressed) findings.push_back(&finding);
    }
    return findings;
  }

  // One fault often escapes from several lines: the first is shown in full, the rest beneath it.
  void add_findings(std::optional<std::size_t> benchmark) {
    const std::vector<const Finding*> findings = findings_of(benchmark);
    std::set<const Finding*> shown;
    for (const Finding* const finding : findings) {
      if (shown.contains(finding)) continue;
      std::vector<Site> further;
      for (const Finding* const other : findings) {
        const bool alike = other->rule == finding->rule && other->severity == finding->severity &&
                           other->fix == finding->fix && !other->sites.empty();
        if (alike && shown.insert(other).second && other != finding)
          further.push_back(other->sites.front());
      }
      add_finding(*finding, std::move(further));
    }
  }

  void add_finding(const Finding& finding, std::vector<Site> further) {
    blank_line();
    const std::string tag =
        fmt::format("{}[{}]", name_of(finding.severity), entry_of(finding.rule).id);
    out_ += fmt::format(
        "{}: {}\n", paint_(finding.severity == Severity::error ? Style::red : Style::yellow, tag),
        printable(finding.message));
    add_sites(finding.sites);
    if (!further.empty()) {
      out_ += fmt::format("  and likewise from {}:\n", counted(further.size(), "more line"));
      further.resize(std::min(further.size(), kMostFurtherSites));
      add_sites(further);
    }
    blank_line();
    add_diagram(finding.diagram);
    add_output(finding.output);
    blank_line();
    if (!finding.explanation.empty()) out_ += wrapped(printable(finding.explanation), "  ");
    if (!finding.fix.empty())
      out_ += fmt::format("  {} {}\n", paint_(Style::green, "fix:"), printable(finding.fix));
    blank_line();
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
      out_ += fmt::format(
          "  {}  {}  {}\n", padded(printable(location_text(site.stack)), location_columns),
          padded(function_of(site.stack), function_columns), printable(site.description));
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
    if (roles.empty()) return;
    std::string legend = "  " + padded("", name_columns + 2);
    for (const auto& [role, meaning] : {std::pair(Diagram::Role::earlier, " earlier work   "),
                                        std::pair(Diagram::Role::inside, " timed   "),
                                        std::pair(Diagram::Role::escaping, " escaping   "),
                                        std::pair(Diagram::Role::start_mark, " ] the timer   ")}) {
      if (roles.contains(role)) legend += glyph(role) + meaning;
    }
    out_ += legend.substr(0, legend.find_last_not_of(' ') + 1) + '\n';
  }

  void add_notes(std::size_t by_libraries) {
    blank_line();
    std::vector<std::string> notes = report_.notes;
    if (by_libraries > 0) {
      notes.push_back(counted(by_libraries, "benchmark") +
                      " that libraries ran for themselves (autotuning): see the JSON report");
    }
    if (const auto count = std::ranges::count_if(report_.findings, &Finding::suppressed);
        count > 0) {
      notes.push_back(counted(static_cast<std::size_t>(count), "finding") + " suppressed");
    }
    for (const std::string& note : notes) out_ += fmt::format("note: {}\n", printable(note));
  }

  const Report& report_;
  const Painter& paint_;
  std::string out_;
};

}  // namespace

std::string render_text(const Report& report, const Painter& paint) {
  return TextReport(report, paint).render();
}

}  // namespace gaia::cli
