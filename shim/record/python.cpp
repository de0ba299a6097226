#include "shim/record/python.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "shim/os/loader.h"
#include "shim/record/python_layout.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

constexpr std::size_t kDeepestStack = 256;

struct Interpreter {
  const PythonLayout* layout = nullptr;  // null for a version that is not known
  const void* (*thread_state)() = nullptr;
  int (*is_initialized)() = nullptr;
  int (*line_of)(const void* code, int byte_offset) = nullptr;
  const void* code_type = nullptr;
};

constinit std::atomic<const Interpreter*> interpreter{nullptr};

struct Unicode {
  std::string_view raw;
  std::size_t unit = 1;  // bytes a character
};

Unicode read_unicode(const void* object, const PythonLayout& layout) {
  const auto state = peek<std::uint32_t>(object, kUnicodeState);
  const std::size_t unit = state >> 2 & 7;
  const bool compact = (state >> 5 & 1) != 0;
  const bool ascii = (state >> 6 & 1) != 0;
  if (!compact) return {};
  const char* const data =
      static_cast<const char*>(object) + (ascii ? layout.ascii_data : layout.unicode_data);
  return {{data, peek<std::size_t>(object, kObjectLength) * unit}, unit};
}

std::string to_utf8(const Unicode& text) {
  std::string utf8;
  for (std::size_t at = 0; at < text.raw.size(); at += text.unit) {
    std::uint32_t point = 0;
    std::memcpy(&point, &text.raw[at], text.unit);
    // Python keeps a file name's undecodable bytes as lone surrogates.
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
      utf8 += static_cast<char>(point);
      continue;
    }
    const int trailing = 1 + static_cast<int>(point >= 0x800) + static_cast<int>(point >= 0x10000);
    utf8 += static_cast<char>(0xff80U >> trailing | point >> (6 * trailing));
    for (int i = trailing - 1; i >= 0; --i)
      utf8 += static_cast<char>(0x80 | (point >> (6 * i) & 0x3f));
  }
  return utf8;
}

const void* innermost_frame(const Interpreter& python) {
  // While the interpreter shuts down it frees other threads' states.
  if (python.is_initialized() == 0) return nullptr;
  const void* const thread = python.thread_state();
  if (thread == nullptr) return nullptr;
  const PythonLayout& layout = *python.layout;
  const void* const frame = peek<const void*>(thread, layout.thread_frame);
  if (frame == nullptr || layout.cframe_frame == PythonLayout::kAbsent) return frame;
  return peek<const void*>(frame, layout.cframe_frame);
}

int byte_offset(const void* frame, const void* code, const PythonLayout& layout) {
  if (layout.code_bytecode == PythonLayout::kAbsent) {
    return 2 * peek<int>(frame, layout.frame_instruction);
  }
  return static_cast<int>(peek<const char*>(frame, layout.frame_instruction) -
                          (static_cast<const char*>(code) + layout.code_bytecode));
}

}  // namespace

void attach_to_python(Recorder& recorder) {
  const auto version_of = find_function<const char* (*)()>(RTLD_DEFAULT, "Py_GetVersion");
  if (version_of == nullptr) return;
  static constinit Interpreter python;
  python.thread_state =
      find_function<decltype(python.thread_state)>(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
  python.is_initialized =
      find_function<decltype(python.is_initialized)>(RTLD_DEFAULT, "Py_IsInitialized");
  python.line_of = find_function<decltype(python.line_of)>(RTLD_DEFAULT, "PyCode_Addr2Line");
  python.code_type = find_symbol(RTLD_DEFAULT, "PyCode_Type");

  const std::string_view version = version_of();
  const auto* const layout = std::ranges::find_if(
      kPythonLayouts, [&](const PythonLayout& row) { return version.starts_with(row.version); });
  // Free-threaded and reference-tracing builds have larger object headers.
  const bool standard_build = version.find("free-threading") == std::string_view::npos &&
                              find_symbol(RTLD_DEFAULT, "_Py_ForgetReference") == nullptr;
  if (layout != kPythonLayouts.end() && standard_build && python.thread_state != nullptr &&
      python.is_initialized != nullptr && python.line_of != nullptr) {
    python.layout = layout;
    if (python.is_initialized() != 0) watch_python_timers();
  } else {
    recorder.notice(trace::NoticeKind::python_unknown, 0,
                    std::string(version.substr(0, version.find(" ("))));
  }
  interpreter = &python;
}

bool is_in_interpreter(const void* address) {
  const Interpreter* const python = interpreter;
  return python != nullptr && same_module(address, python->code_type);
}

bool PythonStack::capture(Recorder& recorder) {
  positions_.clear();
  hash_ = 0;
  const Interpreter* const python = interpreter.load(std::memory_order_acquire);
  if (python == nullptr || python->layout == nullptr) return false;
  const PythonLayout& layout = *python->layout;
  for (const void* frame = innermost_frame(*python);
       frame != nullptr && positions_.size() < kDeepestStack;
       frame = peek<const void*>(frame, layout.frame_previous)) {
    if (layout.frame_owner != PythonLayout::kAbsent &&
        peek<char>(frame, layout.frame_owner) == kFrameOwnedByCStack) {
      continue;
    }
    const void* const object = peek<const void*>(frame, layout.frame_code);
    if (object == nullptr || peek<const void*>(object, kObjectType) != python->code_type) continue;
    const Code& code = code_of(object, recorder);
    const int offset = byte_offset(frame, object, layout);
    positions_.push_back({object, &code, offset});
    hash_ = mix_hash(hash_, code.serial << 32 | static_cast<std::uint32_t>(offset));
  }
  return !positions_.empty();
}

void PythonStack::append_to(std::vector<trace::Frame>& frames) const {
  for (const Position& position : positions_) {
    const int line = interpreter.load()->line_of(position.object, position.byte_offset);
    frames.push_back({.kind = trace::FrameKind::python,
                      .function = position.code->name,
                      .file = position.code->file,
                      .line = static_cast<std::uint32_t>(std::max(line, 0)),
                      .function_offset = static_cast<std::uint32_t>(position.code->first_line)});
  }
}

const PythonStack::Code& PythonStack::code_of(const void* object, Recorder& recorder) {
  const PythonLayout& layout = *interpreter.load(std::memory_order_relaxed)->layout;
  const std::uint32_t version = layout.code_version == PythonLayout::kAbsent
                                    ? 0
                                    : peek<std::uint32_t>(object, layout.code_version);
  Code& code = codes_[object];
  if (version != 0 && version == code.version) return code;

  const Unicode file = read_unicode(peek<const void*>(object, layout.code_file), layout);
  const Unicode name = read_unicode(peek<const void*>(object, layout.code_name), layout);
  const auto first_line = peek<std::int32_t>(object, layout.code_first_line);
  const auto* const table = peek<const char*>(object, layout.code_line_table);
  const std::string_view line_table(table + kBytesData, peek<std::size_t>(table, kObjectLength));
  if (code.serial == 0 || code.first_line != first_line || code.raw_name != name.raw ||
      code.raw_file != file.raw || code.line_table != line_table) {
    code = {++serials_,
            version,
            first_line,
            std::string(file.raw),
            std::string(name.raw),
            std::string(line_table),
            recorder.text(to_utf8(file)),
            recorder.text(to_utf8(name))};
  }
  code.version = version;
  return code;
}

}  // namespace gaia::shim
