add_library(gaia-trace-shim MODULE
  call.cpp clocks.cpp departures.cpp driver.cpp graph_snapshot.cpp handle_launches.cpp hooks.cpp kernels.cpp
  lifecycle.cpp loader.cpp lookup.cpp nvtx.cpp process_log.cpp python.cpp python_timers.cpp
  blocking_copies.cpp recorder.cpp stack_memo.cpp stacks.cpp tripwires.cpp
  device_fences.cpp gate_windows.cpp host_fences.cpp own_calls.cpp payloads.cpp plan.cpp untimed_run.cpp
  ../cupti/activity.cpp ../cupti/library.cpp ../cupti/module_watch.cpp)
target_link_libraries(gaia-trace-shim PRIVATE gaia_options gaia_cuda_headers)
set_target_properties(gaia-trace-shim PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Without this, cuda.h renames the entry points that have several ABI versions.
set_source_files_properties(hooks.cpp PROPERTIES COMPILE_DEFINITIONS __CUDA_API_VERSION_INTERNAL)
# A hook passes through half a dozen files, and each nanosecond of it is added to a launch.
set_target_properties(gaia-trace-shim PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
# Link-time optimisation does not see the symbols that top-level assembly defines and uses.
set_source_files_properties(hooks.cpp lookup.cpp tripwires.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
# Being preloaded, it can use the fastest thread-local storage.
target_compile_options(gaia-trace-shim PRIVATE -ftls-model=initial-exec -ffunction-sections)
# It brings its own C++ runtime, hidden, so it cannot disturb the program's.
target_link_options(gaia-trace-shim PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections LINKER:-z,now LINKER:-z,defs)
if(GAIA_SANITIZE)
  # AddressSanitizer must be the first library of a process, which a preloaded shim cannot arrange.
  set(trap -fsanitize=undefined -fno-sanitize=vptr -fsanitize-undefined-trap-on-error)
  target_compile_options(gaia-trace-shim PRIVATE ${trap})
  target_link_options(gaia-trace-shim PRIVATE ${trap})
endif()
add_dependencies(gaia-trace gaia-trace-shim)
