// The shim calls malloc only for CUPTI's buffers. The sanitizer counts an allocation as a write,
// and only CUPTI's hidden lock orders that one before the buffer's delivery.
#include <cstddef>

extern "C" {

void AnnotateIgnoreWritesBegin(const char* file, int line);
void AnnotateIgnoreWritesEnd(const char* file, int line);
void* __real_malloc(std::size_t bytes);

void* __wrap_malloc(std::size_t bytes) {
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  void* const buffer = __real_malloc(bytes);
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
  return buffer;
}
}
