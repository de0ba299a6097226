#include "cli/commands/rate_reader.h"

#include <re2/re2.h>

#include <array>
#include <cmath>

#include "cli/commands/printed_numbers.h"

namespace gaia::cli {

std::vector<trace::Figure> impossible_rates(const analysis::Process& process,
                                            const PrintedText& printed) {
  constexpr std::size_t kMostRates = 256;
  // With its unit after it, or in its label.
  static const RE2 rate(
      R"((\d[\d,]*\.?\d*)\s*([GT]i?)(?:B|Bytes?)/s|([GT]i?)(?:B|Bytes?)/s(?:ec)?[)\]]?\s*[:=]\s*(\d[\d,]*\.?\d*))");
  double most = 0;
  for (const trace::Device& device : process.devices)
    most += static_cast<double>(device.memory_bytes_per_second);
  std::vector<trace::Figure> rates;
  re2::StringPiece rest(printed.text);
  for (std::array<std::string, 4> parts;
       most > 0 && rates.size() < kMostRates &&
       RE2::FindAndConsume(&rest, rate, &parts[0], &parts[1], &parts[2], &parts[3]);) {
    const std::string prefix = parts[1] + parts[2];
    const double scale = std::pow(prefix.size() == 2 ? 1024.0 : 1000.0, prefix[0] == 'G' ? 3 : 4);
    const double per_second =
        parse_number(parts[0] + parts[3]).value_or(PrintedNumber{}).value * scale;
    if (per_second <= most || per_second > 1e18) continue;
    const auto mark = std::ranges::lower_bound(printed.marks, printed.text.size() - rest.size(), {},
                                               &PrintedText::Mark::offset);
    rates.push_back(
        {.entry = mark != printed.marks.begin() ? std::prev(mark)->next_entry : analysis::kNever,
         .digits = static_cast<std::uint64_t>(std::llround(per_second / 1e9)),
         .exponent = 9,
         .is_byte_rate = true});
  }
  return rates;
}

}  // namespace gaia::cli
