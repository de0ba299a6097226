# A hook passes through several folders, and each nanosecond of it is added to a launch.
if(NOT GAIA_SANITIZE AND CMAKE_BUILD_TYPE STREQUAL Release)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
endif()
add_shim(gaia-trace-shim ${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR})
# Link-time optimisation does not see the symbols that top-level assembly defines and uses.
set_source_files_properties(hooks/rebinding.cpp PROPERTIES COMPILE_OPTIONS -fno-lto)
# These define functions of libc's, which must not meet its headers' inline ones, nor the
# compiler's own.
set_source_files_properties(hooks/printing.cpp experiments/file_notes.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-lto;-fno-builtin;-fno-inline;-U_FORTIFY_SOURCE")

# It brings its own C++ runtime, hidden, so it cannot disturb the program's.
target_link_options(gaia-trace-shim PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--gc-sections LINKER:-z,now LINKER:-z,defs)
if(GAIA_SANITIZE)
  # AddressSanitizer must be the first library of a process, which a preloaded shim cannot arrange.
  target_compile_options(gaia-trace-shim_options INTERFACE
    -O0 -fsanitize=undefined -fno-sanitize=vptr,function -fsanitize-trap=undefined)
endif()
add_dependencies(gaia-trace gaia-trace-shim)
