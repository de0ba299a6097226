#include "analysis/model/symbols.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace gaia::analysis {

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
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : symbol;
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
