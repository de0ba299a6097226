#include "cli/record/packer.h"

#include <algorithm>
#include <list>
#include <optional>
#include <vector>

#include "cli/record/long_names.h"
#include "trace/log_reader.h"

namespace gaia::cli {

using trace::Record;
using trace::StackId;
using trace::TextId;

// One log, indexed. Calls and activities stay encoded in the mapped file until they are written.
struct Packer::Log {
  explicit Log(const std::filesystem::path& path)
      : reader(path, [this](Record&& record) { take(std::move(record)); }) {}

  void take(Record&& record) {
    if (auto* const text = std::get_if<trace::Text>(&record)) {
      texts[text->id] = std::move(text->value);
    } else if (auto* const stack = std::get_if<trace::Stack>(&record)) {
      stacks[stack->id] = std::move(*stack);
    } else if (auto* const module = std::get_if<trace::Module>(&record)) {
      build_ids[module->path] = module->build_id;
    } else if (auto* const begin = std::get_if<trace::ProcessBegin>(&record)) {
      identity = std::move(*begin);
    } else if (std::holds_alternative<trace::Thread>(record) ||
               std::holds_alternative<trace::Device>(record) ||
               std::holds_alternative<trace::Payload>(record) ||
               std::holds_alternative<trace::EarlyRead>(record) ||
               std::holds_alternative<trace::Stirred>(record) ||
               std::holds_alternative<trace::Notice>(record)) {
      facts.push_back(std::move(record));
    }
  }

  // A definition is missing only where its chunk was lost, which the reader reports.
  [[nodiscard]] std::string text(TextId id) const {
    const auto found = texts.find(id);
    return found == texts.end() ? std::string() : found->second;
  }

  trace::ProcessBegin identity;
  std::unordered_map<TextId, std::string> texts;
  std::unordered_map<StackId, trace::Stack> stacks;
  std::map<TextId, std::string> build_ids;
  std::vector<Record> facts;
  trace::LogReader reader;  // last, since it fills the others
};

void Packer::pack_folder(const std::filesystem::path& folder) {
  std::list<Log> logs;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    logs.emplace_back(entry.path());
  }
  if (error) {
    out_(trace::Notice{trace::NoticeKind::records_lost, 0,
                       "the folder of the logs cannot be read: " + error.message()});
  }
  logs.sort([](const Log& a, const Log& b) { return a.identity.time_ns < b.identity.time_ns; });
  for (; !logs.empty(); logs.pop_front()) pack(logs.front());
}

void Packer::pack(Log& log) {
  std::unordered_map<TextId, TextId> text_ids;
  std::unordered_map<StackId, StackId> stack_ids;
  const auto write = [&](Record&& record) {
    trace::for_each_id<TextId>(record, [&](TextId& id) {
      const auto [slot, is_new] = text_ids.try_emplace(id);
      if (is_new) slot->second = text(log.text(id));
      id = slot->second;
    });
    trace::for_each_id<StackId>(record, [&](StackId& id) {
      const auto [slot, is_new] = stack_ids.try_emplace(id);
      if (is_new) slot->second = stack(log.stacks[id], log);
      id = slot->second;
    });
    if (auto* const call = std::get_if<trace::Call>(&record)) {
      if (auto* const launch = std::get_if<trace::Launch>(&call->action))
        launch->arguments = number_of_digest(launch->arguments);
    }
    out_(std::move(record));
  };

  out_(log.identity);
  if (const auto& loss = log.reader.loss()) out_(*loss);
  for (const auto& [path, build_id] : log.build_ids) write(trace::Module{path, build_id});
  for (Record& fact : log.facts) write(std::move(fact));
  log.reader.read_in_order(write);
  out_(trace::ProcessEnd{});
}

// A digest of a few scalars would give them away, and would not compress.
std::uint64_t Packer::number_of_digest(std::uint64_t digest) {
  constexpr std::size_t kMostRemembered = std::size_t{1} << 20;
  if (digest == 0) return 0;
  if (const auto known = digests_.find(digest); known != digests_.end()) return known->second;
  if (digests_.size() == kMostRemembered) return kMostRemembered + 1 + digest % kMostRemembered;
  return digests_.emplace(digest, digests_.size() + 1).first->second;
}

TextId Packer::text(const std::string& value) {
  const bool is_copy = !copies_.empty() && value.starts_with(copies_);
  const auto [slot, is_new] = texts_.try_emplace(value.substr(is_copy ? copies_.size() - 1 : 0),
                                                 static_cast<TextId>(texts_.size()));
  if (is_new) {
    trace::Text text{slot->second, slot->first};
    cut_if_too_long(text.value);
    out_(std::move(text));
  }
  return slot->second;
}

StackId Packer::stack(const trace::Stack& raw, const Log& log) {
  std::vector<trace::Frame> frames;
  const trace::Frame* beneath = nullptr;
  for (const trace::Frame& frame : raw.frames) {
    const bool same_module = beneath != nullptr && beneath->module == frame.module;
    const auto callee = same_module ? std::optional(beneath->function_offset) : std::nullopt;
    beneath = &frame;
    const auto build_id = log.build_ids.find(frame.module);
    if (build_id == log.build_ids.end()) {
      trace::for_each_id<TextId>(frames.emplace_back(frame),
                                 [&](TextId& id) { id = text(log.text(id)); });
      continue;
    }
    const std::string module = log.text(frame.module);
    for (const SourceLocation& call : symbolizer_.locate(module, build_id->second, frame, callee)) {
      frames.push_back({call.inlined ? trace::FrameKind::inlined : trace::FrameKind::native,
                        text(call.function), text(call.file), call.line, text(module), call.offset,
                        call.function_offset});
    }
  }
  if (frames.empty()) return StackId::none;

  trace::Encoder key;
  key.put(frames);
  key.put(raw.fingerprint);
  const auto [slot, is_new] = stacks_.try_emplace({key.bytes().begin(), key.bytes().end()},
                                                  static_cast<StackId>(stacks_.size() + 1));
  if (is_new) out_(trace::Stack{slot->second, std::move(frames), raw.fingerprint});
  return slot->second;
}

}  // namespace gaia::cli
