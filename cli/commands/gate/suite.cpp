#include "cli/commands/gate/suite.h"

#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <span>

#include "cli/commands/gate/batch_results.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array kFastThresholds{0.0, 1.0, 1.5, 2.0};
constexpr std::size_t kMostReasons = 6;

std::vector<fs::path> files_in(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> files{fs::directory_iterator(folder, error), {}};
  if (error) throw Failure("cannot read " + folder.string(), error.value());
  return files;
}

// The user may name KernelBench's checkout, the folder of its levels, or one level.
fs::path level_folder(const fs::path& problems, int level) {
  const std::string name = fmt::format("level{}", level);
  std::error_code ignored;
  for (const fs::path& folder : {problems / name, problems / "KernelBench" / name}) {
    if (fs::is_directory(folder, ignored)) return folder;
  }
  if (fs::canonical(problems, ignored).filename() == name) return problems;
  throw Failure(fmt::format("the run has candidates of level {}, and {} has no folder {}", level,
                            problems.string(), name));
}

std::map<int, fs::path> problems_in(const fs::path& folder) {
  static const RE2 pattern(R"((\d+)_.*\.py)");
  std::map<int, fs::path> problems;
  for (const fs::path& file : files_in(folder)) {
    int number = 0;
    if (RE2::FullMatch(file.filename().string(), pattern, &number) &&
        !problems.emplace(number, file).second)
      throw Failure(fmt::format("{} has two problems of number {}", folder.string(), number));
  }
  return problems;
}

std::string reasons_line(const std::map<std::string, Standing>& standings) {
  std::map<std::string, std::size_t> counts;
  for (const auto& [id, standing] : standings) {
    for (const std::string& reason : standing.reasons) ++counts[reason];
  }
  std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& each) { return each.second; });
  std::string line;
  for (const auto& [reason, count] : std::span(ranked).first(std::min(ranked.size(), kMostReasons)))
    line += fmt::format("{}{} {}", line.empty() ? "" : ", ", printable(reason), count);
  return line.empty() ? "" : "\ncommonest reasons for no pass: " + line + '\n';
}

}  // namespace

std::string Suite::Candidate::id() const {
  const std::string stem = file.stem();
  return stem.substr(0, stem.rfind('_'));
}

Suite::Suite(const fs::path& problems, const fs::path& run) {
  static const RE2 pattern(R"(level_([1-9]\d*)_problem_(\d+)_sample_(\d+)_kernel\.py)");
  for (const fs::path& file : files_in(fs::absolute(run))) {
    Candidate candidate{.file = file};
    if (RE2::FullMatch(file.filename().string(), pattern, &candidate.level, &candidate.problem,
                       &candidate.sample))
      candidates_.push_back(std::move(candidate));
  }
  if (candidates_.empty()) {
    throw Failure("the candidate " + run.string() +
                  " is a folder, and holds no level_L_problem_P_sample_S_kernel.py");
  }
  std::ranges::sort(candidates_);
  for (const Candidate& candidate : candidates_) {
    const fs::path folder = level_folder(fs::absolute(problems), candidate.level);
    if (!levels_.contains(candidate.level)) levels_[candidate.level] = problems_in(folder);
    if (!levels_[candidate.level].contains(candidate.problem)) {
      throw Failure(fmt::format("{} has no problem {}_NAME.py, for {}", folder.string(),
                                candidate.problem, candidate.file.filename().string()));
    }
  }
}

Descriptor Suite::manifest() const {
  Descriptor file(memfd_create("manifest", MFD_CLOEXEC), "memfd_create");
  for (const Candidate& candidate : candidates_) {
    write_json_line(file.get(), {{"id", candidate.id()},
                                 {"reference", levels_.at(candidate.level).at(candidate.problem)},
                                 {"candidate", candidate.file}});
  }
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string Suite::row(int level, const std::map<std::string, Standing>& standings) const {
  std::size_t problems = 0;
  for (const auto& [number, of_level] : levels_)
    problems += level == 0 || number == level ? of_level.size() : 0;
  std::vector<Standing> own;
  std::map<std::pair<int, int>, double> fastest;
  for (const Candidate& candidate : candidates_) {
    if (level != 0 && candidate.level != level) continue;
    const Standing& standing = own.emplace_back(standings.at(line_of(candidate.id())));
    double& best = fastest[{candidate.level, candidate.problem}];
    best = std::max(best, standing.speedup.value_or(0));
  }
  std::string text = fmt::format(
      "{:<5}  {:>8}  {:>10}  {:>5}  {:>5}  {:>6}", level == 0 ? "all" : std::to_string(level),
      problems, own.size(), std::ranges::count_if(own, &Standing::is_built),
      std::ranges::count_if(own, &Standing::is_right),
      std::ranges::count_if(own, [](const Standing& each) { return each.speedup.has_value(); }));
  for (const double threshold : kFastThresholds) {
    const auto fast =
        std::ranges::count_if(fastest, [&](const auto& each) { return each.second > threshold; });
    text +=
        fmt::format("  {:>7.1f}%", 100 * static_cast<double>(fast) / static_cast<double>(problems));
  }
  return text + '\n';
}

std::string Suite::table(const std::map<std::string, Standing>& standings) const {
  std::string text = "level  problems  candidates  built  right  passed";
  for (const double threshold : kFastThresholds)
    text += fmt::format("  {:>8}", fmt::format("fast_{:g}", threshold));
  text += '\n';
  for (const auto& [level, problems] : levels_) text += row(level, standings);
  if (levels_.size() > 1) text += row(0, standings);
  return text + reasons_line(standings);
}

}  // namespace gaia::cli
