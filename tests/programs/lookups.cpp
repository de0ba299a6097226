// Reaches the driver by one of the routes that libraries use:
//
//   lookups ROUTE blocking|non-blocking [LIBRARY BINDING honest|flawed]
//
// The second argument is the kind of stream that holds the marks. A library is opened and run
// first.
#include <string>

#include "tests/programs/common/looked_up.h"

namespace {

Lookup through_dlsym(void* scope, int version, const std::string& twin_suffix = "") {
  return {version, [=](const char* name, const char* suffix) {
            const std::string symbol = std::string(name) + suffix;
            void* twin = dlsym(scope, (symbol + twin_suffix).c_str());
            return twin != nullptr ? twin : dlsym(scope, symbol.c_str());
          }};
}

Lookup through_first_proc_address(int version, cuuint64_t flags) {
  const auto get = reinterpret_cast<CUresult (*)(const char*, void**, int, cuuint64_t)>(
      dlsym(open_driver(), "cuGetProcAddress"));
  return {version, [=](const char* name, const char* /*suffix*/) {
            void* function = nullptr;
            check(get(name, &function, version, flags));
            return function;
          }};
}

PFN_cuGetProcAddress_v12000 exported_proc_address() {
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(open_driver(), "cuGetProcAddress_v2"));
}

// As the CUDA runtime does it: the first thing it asks cuGetProcAddress for is cuGetProcAddress.
PFN_cuGetProcAddress_v12000 nested_proc_address() {
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      through_first_proc_address(12000, 0).find("cuGetProcAddress", ""));
}

Lookup through_global_scope() {
  open_driver(RTLD_GLOBAL);
  return through_dlsym(RTLD_DEFAULT, 13000);
}

void run_library(const char* path, std::string_view binding, bool honest) {
  void* const library =
      dlopen(path, choose<int>(binding, {{"local", RTLD_NOW},
                                         {"global", RTLD_NOW | RTLD_GLOBAL},
                                         {"deep", RTLD_NOW | RTLD_DEEPBIND},
                                         {"deep_lazy", RTLD_LAZY | RTLD_DEEPBIND}}));
  expect(library != nullptr, "the library is there");
  reinterpret_cast<void (*)(bool)>(dlsym(library, "run"))(honest);
}

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 3 || argc == 6,
         "usage: lookups ROUTE blocking|non-blocking [LIBRARY BINDING TWIN]");
  if (argc == 6) run_library(argv[3], argv[4], is_honest(argv[5]));
  constexpr cuuint64_t kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  const auto route = choose<Lookup (*)()>(
      argv[1],
      {
          {"dlsym_11.0", [] { return through_dlsym(open_driver(), 11000); }},
          {"dlsym_13.0", [] { return through_dlsym(open_driver(), 13000); }},
          {"dlsym_global", through_global_scope},
          {"dlsym_per_thread", [] { return through_dlsym(open_driver(), 13000, "_ptsz"); }},
          {"proc_11.3", [] { return through_first_proc_address(11030, 0); }},
          {"proc_11.3_per_thread", [] { return through_first_proc_address(11030, kPerThread); }},
          {"proc_12.0", [] { return through_proc_address(exported_proc_address(), 12000, 0); }},
          {"proc_12.8", [] { return through_proc_address(exported_proc_address(), 12080, 0); }},
          {"proc_13.0", [] { return through_proc_address(exported_proc_address(), 13000, 0); }},
          {"proc_13.0_per_thread",
           [] { return through_proc_address(exported_proc_address(), 13000, kPerThread); }},
          {"proc_nested", [] { return through_proc_address(nested_proc_address(), 13000, 0); }},
      });
  time_default_stream(route(),
                      choose<unsigned>(argv[2], {{"blocking", CU_STREAM_DEFAULT},
                                                 {"non-blocking", CU_STREAM_NON_BLOCKING}}));
}
