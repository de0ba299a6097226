// Puts the page together from its files and its data.
#include "cli/render/page.h"

#include <sha2.h>

#include <array>
#include <map>

#include "cli/render/page/assets.h"
#include "cli/render/page_data.h"

namespace gaia::cli {
namespace {

// The digest in base64, by which the Content-Security-Policy admits this text and no other.
std::string policy_hash(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH + 1> digest{};
  SHA2_CTX context;
  SHA256Init(&context);
  SHA256Update(&context, reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  SHA256Final(digest.data(), &context);
  std::string hash = "sha256-";
  for (std::size_t bit = 0; bit < 8 * SHA256_DIGEST_LENGTH; bit += 6) {
    const int pair = digest.at(bit / 8) << 8 | digest.at(bit / 8 + 1);
    hash += kDigits[pair >> (10 - bit % 8) & 0x3f];
  }
  return hash + '=';
}

// Without a `<`, nothing in it can end its element or begin a comment.
std::string embeddable(std::string_view json) {
  std::string safe;
  for (const char byte : json) {
    if (byte == '<') {
      safe += "\\u003c";
    } else {
      safe += byte;
    }
  }
  return safe;
}

// In one pass, so that no value is searched for `{{name}}` in its turn.
std::string filled(std::string_view markup, const std::map<std::string_view, std::string>& values) {
  std::string page;
  for (std::size_t open = 0; (open = markup.find("{{")) != std::string_view::npos;) {
    const std::size_t close = markup.find("}}", open);
    page.append(markup.substr(0, open))
        .append(values.at(markup.substr(open + 2, close - open - 2)));
    markup.remove_prefix(close + 2);
  }
  return page.append(markup);
}

}  // namespace

std::string render_page(const analysis::JudgedRun& judged, const analysis::Symbols& symbols) {
  return filled(
      kPageMarkup,
      {{"verdict", analysis::name_of(judged.report.verdict)},
       {"style", std::string(kPageStyle)},
       {"style_hash", policy_hash(kPageStyle)},
       {"script", std::string(kPageScript)},
       {"script_hash", policy_hash(kPageScript)},
       {"data", embeddable(page_data(judged.report, drawing::draw_run(judged, symbols)))}});
}

}  // namespace gaia::cli
