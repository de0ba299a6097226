// Where CPython keeps what the shim reads, on x86-64.
#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <string_view>

namespace gaia::shim {

struct PythonLayout {
  static constexpr std::ptrdiff_t kAbsent = -1;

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

  // Free-threaded builds have larger object headers.
  std::ptrdiff_t object_type = 8;
  std::ptrdiff_t object_length = 16;
  std::ptrdiff_t unicode_state = 32;
  int unicode_kind_bit = 2;
  std::ptrdiff_t bytes_data = 32;
  std::ptrdiff_t module_methods = 64;
  // From 3.14 they also give each thread a copy of the bytecode.
  std::ptrdiff_t code_copies = kAbsent;
  std::ptrdiff_t frame_copy_index = kAbsent;
};

// Of this process's interpreter, given what Py_GetVersion says. Nothing where it is not known.
std::optional<PythonLayout> find_python_layout(std::string_view version);

// A frame with this owner or a later one is the interpreter's own, and runs no code of the program.
inline constexpr char kFirstInternalOwner = 3;

template <class T>
T peek(const void* object, std::ptrdiff_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(object) + offset,
              sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

// Wraps the `time` module's clock functions, for inside_python_timer. Gives whether it found any.
bool watch_python_timers(const PythonLayout& layout);

}  // namespace gaia::shim
