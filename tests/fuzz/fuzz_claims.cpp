// The readers of claims and of printed figures. Form feeds part the input into a text, and what
// stands before and after a number that is made from the text's bytes.
#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "analysis/inference/figure_fit.h"
#include "cli/commands/claim_reader.h"
#include "cli/commands/figure_reader.h"
#include "cli/commands/printed_numbers.h"
#include "tests/fuzz/target.h"

namespace gaia::fuzz {
namespace {

void check_claims(const cli::ClaimReader& reader, const std::string& text) {
  const cli::ClaimMatches matches = reader.search(text, "the text");
  analysis::Options options;
  reader.read(matches, options);
  require(options.claim_problem.value_or("") == matches.problem, "what is kept can be read");
  require(std::cmp_equal(std::ranges::count(matches.figures, '\n'), options.claims.size()),
          "each figure is one claim");
  for (const analysis::Claim& claim : options.claims)
    require(claim.least_us <= claim.us && claim.us <= claim.most_us, "a claim lies in its range");
}

void check_figures(const std::string& text) {
  constexpr std::uint64_t kEntry = 7;
  const std::vector<trace::Figure> figures = cli::read_figures({text, {{0, kEntry}}});
  require(std::cmp_less_equal(
              figures.size(),
              std::ranges::count_if(text, [](char each) { return each >= '0' && each <= '9'; })),
          "each figure has digits of its own");
  for (const trace::Figure& figure : figures) {
    require(figure.entry == kEntry, "a figure is dated by the mark before it");
    require(figure.column_size > 0 && figure.columns > 0, "a figure counts in its column");
    const analysis::PrintedTime time = analysis::printed_time(figure);
    require(time.least < time.most && time.prior > 0, "a figure stands for a range");
  }
}

// Whatever stands on other lines, a time is read whole or not at all.
void check_figure_among(const std::string& before, const std::string& number,
                        const std::string& after) {
  const std::string line = "\n\nlap = " + number + " nanoseconds\n";
  const std::vector<trace::Figure> alone = cli::read_figures({line, {}});
  require(alone.size() <= 1, "a number is one figure");
  if (alone.empty() || before.size() + after.size() > 1000) return;
  require(std::ranges::any_of(cli::read_figures({before + line + after, {}}),
                              [&](const trace::Figure& figure) {
                                return std::tie(figure.digits, figure.exponent, figure.unit_ns) ==
                                       std::tie(alone[0].digits, alone[0].exponent,
                                                alone[0].unit_ns);
                              }),
          "other lines do not change a figure");
}

// In one of the notations that programs print.
std::string number_from(std::string_view bytes) {
  const auto take = [&](unsigned choices) {
    const unsigned byte = bytes.empty() ? 0 : static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(bytes.empty() ? 0 : 1);
    return byte % choices;
  };
  const auto digits = [&](unsigned count) {
    std::string some;
    while (some.size() < count) some += static_cast<char>('0' + take(10));
    return some;
  };
  constexpr std::array kMarks{"", ",", "_", "'", "\u202f", "."};
  const std::string mark = kMarks.at(take(kMarks.size()));
  std::string number = take(4) == 0 ? "-" : "";
  number += std::to_string(1 + take(9));
  number += digits(take(3));
  for (unsigned groups = take(4); groups > 0; --groups) number += mark + digits(3);
  if (const unsigned places = take(7); places > 0)
    number += (mark == "." ? "," : ".") + digits(places);
  if (const unsigned form = take(6); form < 3)
    number += std::array{"e", "e-", "E+"}.at(form) + digits(2);
  return number;
}

void check_pieces(const std::string& before, const std::string& number, const std::string& after) {
  const std::string text = before + "= " + number + " =" + after;
  const std::string_view placed = std::string_view(text).substr(before.size() + 2, number.size());
  constexpr const char* kDigits = "0123456789";
  for (std::size_t first = 0; (first = placed.find_first_of(kDigits, first)) != placed.npos;
       ++first) {
    const std::size_t end = std::min(placed.find_first_not_of(kDigits, first), placed.size());
    for (const std::size_t length : {std::size_t{1}, end - first}) {
      require(cli::whole_number(text, placed.substr(first, length)) == placed,
              "any piece of a number gives all of it");
    }
  }
}

}  // namespace
}  // namespace gaia::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaia::fuzz;
  using gaia::cli::ClaimReader;
  static const std::array<ClaimReader, 4> readers{{{"([0-9.]+)", "us", ""},
                                                   {R"((\S*)\s(\S+))", "", "1e6"},
                                                   {R"(.*(\d)|(x))", "ms", ""},
                                                   {R"(,([^,]*):?)", "GB/s", "8"}}};
  std::string_view input = text_of(data, size);
  const std::string text = take_part(input);
  for (const ClaimReader& reader : readers) check_claims(reader, text);
  const std::string before = take_part(input);
  const std::string after = take_part(input);
  check_pieces(before, number_from(text), after);
  check_figures(text);
  check_figure_among(before, number_from(text), after);
  return 0;
}
