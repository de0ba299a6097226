#include "cli/commands/verify/poison_effect.h"

#include <re2/re2.h>

#include <map>

namespace gaia::cli {
namespace {

using WordCounts = std::map<std::string_view, std::size_t>;

WordCounts count_words(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n,;:=|()[]{}\"'";
  WordCounts counts;
  for (std::size_t begin = 0;
       (begin = text.find_first_not_of(kSeparators, begin)) != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(kSeparators, begin), text.size());
    ++counts[text.substr(begin, end - begin)];
    begin = end;
  }
  return counts;
}

// A time of few digits can come out alike twice by chance, and so can a count of them.
bool may_agree_by_chance(std::string_view word) {
  static const RE2 short_decimal(
      R"(0*\.0*\d{1,4}\D*|\d\.\d{1,3}\D*|\d\d\.\d\d?\D*|\d{3}\.\d\D*|\d{1,4}[nuµm]?s)");
  return RE2::FullMatch({word.data(), word.size()}, short_decimal);
}

// Some word comes equally often with one poison, and equally but otherwise with the other.
bool follows_poison(std::span<const MadeRun> runs, std::string MadeRun::*text) {
  std::vector<WordCounts> counts;
  for (const MadeRun& run : runs) counts.push_back(count_words(run.*text));
  const auto count_in = [&](std::size_t run, std::string_view word) {
    const auto found = counts[run].find(word);
    return found != counts[run].end() ? found->second : 0;
  };
  const auto is_telling = [&](std::string_view word) {
    for (std::size_t run = 2; run < runs.size(); ++run) {
      if (count_in(run, word) != count_in(run - 2, word)) return false;
    }
    return count_in(0, word) != count_in(1, word) && !may_agree_by_chance(word);
  };
  // One such word for each poison, since a word that varies may just have come twice.
  const auto has_telling_word = [&](std::size_t run) {
    return std::ranges::any_of(counts[run], [&](const auto& word) {
      return word.second > count_in(1 - run, word.first) && is_telling(word.first);
    });
  };
  const auto has_telling_name = [&](std::size_t run) {
    return std::ranges::any_of(counts[run], [&](const auto& word) {
      return word.first.find_first_of("0123456789") == std::string_view::npos &&
             is_telling(word.first);
    });
  };
  return (has_telling_word(0) && has_telling_word(1)) || has_telling_name(0) || has_telling_name(1);
}

}  // namespace

std::string find_poison_effect(std::span<const MadeRun> runs) {
  if (runs.size() < 2) return "";
  if (runs[0].run->succeeded() != runs[1].run->succeeded()) return "status";
  if (runs.size() < kRunsToShowEffect) return "";
  if (follows_poison(runs, &MadeRun::output)) return "output";
  if (follows_poison(runs, &MadeRun::files)) return "files";
  // Both fail, where the first run did not.
  return runs[0].run->succeeded() ? "" : "status";
}

}  // namespace gaia::cli
