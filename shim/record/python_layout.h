// Where CPython keeps what the shim reads, on x86-64: one row for each tested minor version.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace gaia::shim {

struct PythonLayout {
  static constexpr std::ptrdiff_t kAbsent = -1;

  std::string_view version;
  std::ptrdiff_t thread_frame;  // in PyThreadState: the frame, or the _PyCFrame that holds it
  std::ptrdiff_t cframe_frame;
  std::ptrdiff_t frame_previous;
  std::ptrdiff_t frame_code;
  std::ptrdiff_t frame_instruction;  // a pointer into the code, or an index without code_bytecode
  std::ptrdiff_t frame_owner;        // absent where the interpreter links no frames of its own
  std::ptrdiff_t code_file;
  std::ptrdiff_t code_name;
  std::ptrdiff_t code_first_line;
  std::ptrdiff_t code_line_table;
  std::ptrdiff_t code_bytecode;
  std::ptrdiff_t code_version;  // a number that no other code object gets, or 0
  std::ptrdiff_t ascii_data;
  std::ptrdiff_t unicode_data;
};

inline constexpr std::array kPythonLayouts{
    PythonLayout{"3.10.", 24, -1, 24, 32, 96, -1, 104, 112, 40, 120, -1, -1, 48, 72},
    PythonLayout{"3.11.", 56, 8, 48, 32, 56, -1, 112, 120, 72, 136, 184, -1, 48, 72},
    PythonLayout{"3.12.", 56, 0, 8, 0, 56, 70, 112, 120, 68, 136, 192, 92, 40, 56},
    PythonLayout{"3.13.", 72, -1, 8, 0, 56, 70, 112, 120, 68, 136, 200, 92, 40, 56},
};

// The same in all of them.
inline constexpr std::ptrdiff_t kObjectType = 8;
inline constexpr std::ptrdiff_t kObjectLength = 16;
inline constexpr std::ptrdiff_t kUnicodeState = 32;
inline constexpr std::ptrdiff_t kBytesData = 32;
inline constexpr std::ptrdiff_t kModuleMethods = 64;
inline constexpr char kFrameOwnedByCStack = 3;

template <class T>
T peek(const void* object, std::ptrdiff_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(object) + offset,
              sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

// Wraps the `time` module's clock functions, for inside_python_timer.
void watch_python_timers();

}  // namespace gaia::shim
