// What the program prints to stdout and stderr, so that its figures can be held against its timers.
// Each hook takes a copy and lets libc do the rest, so the streams stay what they were. glibc's
// stdio does not pass through a preloaded `write`, and needs hooks of its own.
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <span>
#include <string_view>

#include "shim/os/libc_function.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

constinit LibcFunction<ssize_t(int, const void*, std::size_t)> libc_write("write");
constinit LibcFunction<ssize_t(int, const iovec*, int)> libc_writev("writev");
constinit LibcFunction<std::size_t(const void*, std::size_t, std::size_t, FILE*)> libc_fwrite(
    "fwrite");
constinit LibcFunction<std::size_t(const void*, std::size_t, std::size_t, FILE*)>
    libc_fwrite_unlocked("fwrite_unlocked");
constinit LibcFunction<int(const char*, FILE*)> libc_fputs("fputs");
constinit LibcFunction<int(const char*)> libc_puts("puts");
constinit LibcFunction<int(int, FILE*)> libc_putc("putc");
constinit LibcFunction<int(FILE*, const char*, std::va_list)> libc_vfprintf("vfprintf");
constinit LibcFunction<int(FILE*, int, const char*, std::va_list)> libc_vfprintf_checked(
    "__vfprintf_chk");

[[gnu::constructor]] void find_printers() {
  libc_write.find();
  libc_writev.find();
  libc_fwrite.find();
  libc_fwrite_unlocked.find();
  libc_fputs.find();
  libc_puts.find();
  libc_putc.find();
  libc_vfprintf.find();
  libc_vfprintf_checked.find();
}

bool is_copied(int descriptor) {
  const Process* const process = Process::existing();
  return (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) && process != nullptr &&
         process->output.is_open() && !is_inside_shim();
}

bool is_copied(const FILE* stream) {
  return (stream == stdout || stream == stderr) && is_copied(STDOUT_FILENO);
}

void copy_text(const void* text, std::size_t bytes) {
  Process& process = *Process::existing();
  process.output.append({static_cast<const char*>(text), bytes}, process.next_exit() + 1);
}

// Not inlined, so that only a thread that prints to these streams needs the room on its stack.
[[gnu::noinline]] void copy_formatted(const char* format, std::va_list arguments) {
  const int saved_errno = errno;
  std::array<char, 1024> room{};
  std::va_list own;
  va_copy(own, arguments);
  const int length = std::vsnprintf(room.data(), room.size(), format, own);
  va_end(own);
  std::string_view text(room.data());
  // Where it is cut, its last word may be a piece of a number.
  if (length >= static_cast<int>(room.size()))
    text = text.substr(0, text.find_last_of(" \t\n") + 1);
  copy_text(text.data(), text.size());
  errno = saved_errno;
}

constexpr int kUnfortified = -1;

int print_formatted(FILE* stream, int fortification, const char* format, std::va_list arguments) {
  if (is_copied(stream)) copy_formatted(format, arguments);
  return fortification == kUnfortified
             ? libc_vfprintf(stream, format, arguments)
             : libc_vfprintf_checked(stream, fortification, format, arguments);
}

int print_character(int character, FILE* stream) {
  const auto byte = static_cast<char>(character);
  if (is_copied(stream)) copy_text(&byte, 1);
  return libc_putc(character, stream);
}

}  // namespace

GAIA_EXPORT ssize_t hooked_write(int descriptor, const void* text, std::size_t bytes) asm("write");
ssize_t hooked_write(int descriptor, const void* text, std::size_t bytes) {
  const ssize_t written = libc_write(descriptor, text, bytes);
  if (written > 0 && is_copied(descriptor)) copy_text(text, static_cast<std::size_t>(written));
  return written;
}

GAIA_EXPORT ssize_t hooked_writev(int descriptor, const iovec* pieces, int count) asm("writev");
ssize_t hooked_writev(int descriptor, const iovec* pieces, int count) {
  const ssize_t written = libc_writev(descriptor, pieces, count);
  if (written <= 0 || !is_copied(descriptor)) return written;
  auto left = static_cast<std::size_t>(written);
  for (const iovec& piece : std::span(pieces, static_cast<std::size_t>(count))) {
    const std::size_t bytes = std::min(left, piece.iov_len);
    copy_text(piece.iov_base, bytes);
    left -= bytes;
  }
  return written;
}

GAIA_EXPORT std::size_t hooked_fwrite(const void* text, std::size_t size, std::size_t count,
                                      FILE* stream) asm("fwrite");
std::size_t hooked_fwrite(const void* text, std::size_t size, std::size_t count, FILE* stream) {
  const std::size_t written = libc_fwrite(text, size, count, stream);
  if (is_copied(stream)) copy_text(text, size * written);
  return written;
}

GAIA_EXPORT std::size_t hooked_fwrite_unlocked(const void* text, std::size_t size,
                                               std::size_t count,
                                               FILE* stream) asm("fwrite_unlocked");
std::size_t hooked_fwrite_unlocked(const void* text, std::size_t size, std::size_t count,
                                   FILE* stream) {
  const std::size_t written = libc_fwrite_unlocked(text, size, count, stream);
  if (is_copied(stream)) copy_text(text, size * written);
  return written;
}

GAIA_EXPORT int hooked_fputs(const char* text, FILE* stream) asm("fputs");
int hooked_fputs(const char* text, FILE* stream) {
  if (is_copied(stream)) copy_text(text, std::strlen(text));
  return libc_fputs(text, stream);
}

GAIA_EXPORT int hooked_puts(const char* text) asm("puts");
int hooked_puts(const char* text) {
  if (is_copied(stdout)) {
    copy_text(text, std::strlen(text));
    copy_text("\n", 1);
  }
  return libc_puts(text);
}

GAIA_EXPORT int hooked_putc(int character, FILE* stream) asm("putc");
int hooked_putc(int character, FILE* stream) { return print_character(character, stream); }

GAIA_EXPORT int hooked_fputc(int character, FILE* stream) asm("fputc");
int hooked_fputc(int character, FILE* stream) { return print_character(character, stream); }

GAIA_EXPORT int hooked_putchar(int character) asm("putchar");
int hooked_putchar(int character) { return print_character(character, stdout); }

GAIA_EXPORT int hooked_vfprintf(FILE* stream, const char* format,
                                std::va_list arguments) asm("vfprintf");
int hooked_vfprintf(FILE* stream, const char* format, std::va_list arguments) {
  return print_formatted(stream, kUnfortified, format, arguments);
}

GAIA_EXPORT int hooked_vprintf(const char* format, std::va_list arguments) asm("vprintf");
int hooked_vprintf(const char* format, std::va_list arguments) {
  return print_formatted(stdout, kUnfortified, format, arguments);
}

GAIA_EXPORT int hooked_vfprintf_checked(FILE* stream, int fortification, const char* format,
                                        std::va_list arguments) asm("__vfprintf_chk");
int hooked_vfprintf_checked(FILE* stream, int fortification, const char* format,
                            std::va_list arguments) {
  return print_formatted(stream, fortification, format, arguments);
}

GAIA_EXPORT int hooked_printf(const char* format, ...) asm("printf");
int hooked_printf(const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int result = print_formatted(stdout, kUnfortified, format, arguments);
  va_end(arguments);
  return result;
}

GAIA_EXPORT int hooked_fprintf(FILE* stream, const char* format, ...) asm("fprintf");
int hooked_fprintf(FILE* stream, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int result = print_formatted(stream, kUnfortified, format, arguments);
  va_end(arguments);
  return result;
}

GAIA_EXPORT int hooked_printf_checked(int fortification, const char* format,
                                      ...) asm("__printf_chk");
int hooked_printf_checked(int fortification, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int result = print_formatted(stdout, fortification, format, arguments);
  va_end(arguments);
  return result;
}

GAIA_EXPORT int hooked_fprintf_checked(FILE* stream, int fortification, const char* format,
                                       ...) asm("__fprintf_chk");
int hooked_fprintf_checked(FILE* stream, int fortification, const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int result = print_formatted(stream, fortification, format, arguments);
  va_end(arguments);
  return result;
}

}  // namespace gaia::shim
