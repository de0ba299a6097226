// Loads the driver as cuew and its kin do: into variables that are named like its functions.
#include <dlfcn.h>

#include <cstdlib>

extern "C" {

int (*cuInit)(unsigned) = nullptr;
int (*cuEventElapsedTime)(float*, void*, void*) = nullptr;

[[gnu::constructor]] static void load_driver() {
  if (cuInit != nullptr || cuEventElapsedTime != nullptr) std::abort();
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  cuInit = reinterpret_cast<decltype(cuInit)>(dlsym(driver, "cuInit"));
  cuEventElapsedTime =
      reinterpret_cast<decltype(cuEventElapsedTime)>(dlsym(driver, "cuEventElapsedTime"));
}

void run(bool /*honest*/) {
  if (cuInit(0) != 0) std::abort();
}
}
