#include "shim/record/python_layout.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "shim/os/loader.h"

namespace gaia::shim {
namespace {

struct FixedLayout {
  std::string_view version;
  PythonLayout layout;
};

constexpr std::array kFixedLayouts{
    FixedLayout{"3.10.", {24, -1, 24, 32, 96, -1, 104, 112, 40, 120, -1, -1, 48, 72}},
    FixedLayout{"3.11.", {56, 8, 48, 32, 56, -1, 112, 120, 72, 136, 184, -1, 48, 72}},
    FixedLayout{"3.12.", {56, 0, 8, 0, 56, 70, 112, 120, 68, 136, 192, 92, 40, 56}},
};

// From 3.13, _PyRuntime begins with _Py_DebugOffsets: 64-bit words, in a section for each type,
// which holds its size and then its members' offsets. The sections move between minor versions.
struct PublishedSections {
  std::string_view version;
  int thread;
  int frame;
  int code;
  int object;
  int bytes;
  int unicode;
  bool copies_bytecode;  // if free-threaded. Then a string's `interned` also fills a whole byte
};

constexpr std::array kPublishedSections{
    PublishedSections{"3.13.", 19, 28, 34, 44, 64, 67, false},
    PublishedSections{"3.14.", 22, 31, 39, 50, 74, 77, true},
};

std::optional<PythonLayout> read_published(const PublishedSections& at) {
  const void* const runtime = find_symbol(RTLD_DEFAULT, "_PyRuntime");
  if (runtime == nullptr || std::memcmp(runtime, "xdebugpy", 8) != 0) return std::nullopt;
  const auto word = [&](int index) { return peek<std::int64_t>(runtime, 8 * index); };
  // A pre-release may have its sections elsewhere.
  bool is_plausible = true;
  const auto member = [&](int section, int index) {
    constexpr std::int64_t kLargestType = 4096;
    const std::int64_t offset = word(section + index);
    is_plausible &= offset >= 0 && offset <= word(section) && word(section) <= kLargestType;
    return offset;
  };
  const std::ptrdiff_t header_bytes = word(at.object);
  PythonLayout layout{.thread_frame = member(at.thread, 4),
                      .cframe_frame = PythonLayout::kAbsent,
                      .frame_previous = member(at.frame, 1),
                      .frame_code = member(at.frame, 2),
                      .frame_instruction = member(at.frame, 3),
                      .frame_owner = member(at.frame, 5),
                      .code_file = member(at.code, 1),
                      .code_name = member(at.code, 2),
                      .code_first_line = member(at.code, 5),
                      .code_line_table = member(at.code, 4),
                      .code_bytecode = member(at.code, 9),
                      .code_version = member(at.code, 7) - 4,  // just before co_localsplusnames
                      .ascii_data = member(at.unicode, 3),
                      .unicode_data = member(at.unicode, 3) + 16,
                      .object_type = member(at.object, 1),
                      .object_length = member(at.unicode, 2),
                      .unicode_state = member(at.unicode, 1),
                      .bytes_data = member(at.bytes, 2),
                      .module_methods = header_bytes + 48};
  if (const bool is_free_threaded = word(2) != 0; is_free_threaded && at.copies_bytecode) {
    layout.unicode_kind_bit = 8;
    layout.code_copies = member(at.code, 10);
    layout.frame_copy_index = member(at.frame, 7);
  }
  is_plausible &= layout.object_type + 8 == header_bytes && layout.object_length == header_bytes &&
                  member(at.bytes, 1) == header_bytes;
  return is_plausible ? std::optional(layout) : std::nullopt;
}

}  // namespace

std::optional<PythonLayout> find_python_layout(std::string_view version) {
  for (const PublishedSections& sections : kPublishedSections) {
    if (version.starts_with(sections.version)) return read_published(sections);
  }
  // A build that traces references has larger object headers.
  if (find_symbol(RTLD_DEFAULT, "_Py_ForgetReference") != nullptr) return std::nullopt;
  for (const FixedLayout& fixed : kFixedLayouts) {
    if (version.starts_with(fixed.version)) return fixed.layout;
  }
  return std::nullopt;
}

}  // namespace gaia::shim
