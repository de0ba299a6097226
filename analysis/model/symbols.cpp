#include "analysis/model/symbols.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace gaia::analysis {
namespace {

constexpr std::size_t kLongestDemangled = std::size_t{64} << 10;
constexpr std::size_t kReferencesAtOnce = 5;

// Empty where it is no mangled name.
std::string demangled_in_full(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : "";
}

// The digits of each `S<number>_`, which repeats an earlier part of the name.
std::vector<std::string_view> back_references(std::string_view symbol) {
  constexpr std::string_view kDigits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::vector<std::string_view> references;
  for (std::size_t at = 0; (at = symbol.find('S', at)) != std::string_view::npos;) {
    const std::string_view rest = symbol.substr(++at, 3);
    const std::size_t length = rest.find_first_not_of(kDigits);
    if (length != std::string_view::npos && rest[length] == '_' &&
        (length == 1 || (length == 2 && rest[0] <= '9')))
      references.push_back(rest.substr(0, length));
  }
  return references;
}

// Each reference can double a name, and the demangler cannot be stopped. So all are first pointed
// at the name's short beginning, and then put back a few at a time.
bool grows_too_long(const std::string& symbol, std::span<const std::string_view> references) {
  std::string probe = symbol;
  const auto place = [&](std::string_view digits) {
    return probe.begin() + (digits.data() - symbol.data());
  };
  for (const std::string_view digits : references) std::fill_n(place(digits), digits.size(), '0');
  for (std::size_t i = 0; i < references.size(); ++i) {
    std::ranges::copy(references[i], place(references[i]));
    if ((i + 1) % kReferencesAtOnce == 0 && demangled_in_full(probe).size() > kLongestDemangled)
      return true;
  }
  return false;
}

}  // namespace

void Symbols::add(trace::Stack stack) {
  fingerprints_.push_back(stack.fingerprint);
  // NVTX is compiled into its caller, and its first call passes through frames that later ones do
  // not.
  std::erase_if(stack.frames, [this](const trace::Frame& frame) {
    return text(frame.function).starts_with("nvtxRange") ||
           text(frame.function).starts_with("nvtxDomainRange");
  });
  std::vector<FrameKey> key;
  key.reserve(stack.frames.size());
  for (const trace::Frame& frame : stack.frames) key.push_back(key_of(frame));
  const auto next = static_cast<PlaceId>(place_ids_.size());
  places_.push_back(place_ids_.try_emplace(std::move(key), next).first->second);
  stacks_.push_back(std::move(stack.frames));
}

std::string_view Symbols::build_id(trace::TextId module) const {
  const auto found = build_ids_.find(module);
  return found == build_ids_.end() ? std::string_view() : found->second;
}

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  if (const auto references = back_references(symbol); references.size() > kReferencesAtOnce) {
    thread_local std::unordered_map<std::string, bool> too_long;
    const auto [known, is_new] = too_long.try_emplace(symbol);
    if (is_new) known->second = grows_too_long(symbol, references);
    if (known->second) return symbol;
  }
  std::string plain = demangled_in_full(symbol);
  if (plain.empty() || plain.size() > kLongestDemangled) return symbol;
  return plain;
}

std::string qualified_name(std::string_view demangled) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  constexpr std::string_view kOpening = "<({[";
  constexpr std::string_view kClosing = ">)}]";
  if (demangled.starts_with('<')) return std::string(demangled);  // Python's <module>, <lambda>
  std::string name;
  int depth = 0;
  for (std::size_t i = 0; i < demangled.size(); ++i) {
    const std::string_view rest = demangled.substr(i);
    if (rest.starts_with(kAnonymous)) {
      i += kAnonymous.size() - 1;
    } else if (kOpening.find(rest.front()) != std::string_view::npos) {
      if (depth++ == 0 && rest.starts_with("{lambda")) name += "lambda";
    } else if (kClosing.find(rest.front()) != std::string_view::npos) {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && rest.front() == ' ') {
      // What came before was the return type, unless this is a qualifier or `[clone .cold]`.
      const std::string_view word = rest.substr(1, rest.find_first_of(" :(<", 1) - 1);
      if (word == "const" || word == "volatile" || word.starts_with('&')) {
        i += word.size();
      } else if (!word.starts_with('[')) {
        name.clear();
      }
    } else if (depth == 0) {
      name += rest.front();
    }
  }
  return name.empty() ? std::string(demangled) : name;
}

std::string bare_name(std::string_view demangled) {
  const std::string name = qualified_name(demangled);
  return name.substr(name.rfind(':') + 1);
}

}  // namespace gaia::analysis
