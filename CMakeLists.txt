cmake_minimum_required(VERSION 3.22)
project(gaia-trace VERSION 0.1.0 LANGUAGES CXX)

option(GAIA_SANITIZE "Build with Clang's ASan and UBSan, and build the fuzzers" OFF)
option(GAIA_UNITY "Compile each folder as one unit" ON)
option(GAIA_WITH_CUDA "Build the shim where CUDA's headers are found" ON)
option(GAIA_WERROR "Treat warnings as errors, as CI does" OFF)
option(BUILD_TESTING "Build the tests where Catch2 is found" ON)
set(GAIA_PORTABLE_PREFIX "" CACHE PATH "The conda environment in which tools/portable_wheel builds")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree and the installed tree have the same layout, so the program finds its shim alike.
if(SKBUILD)
  # `pip install --target` drops what a wheel puts under lib/.
  set(GAIA_PRIVATE_DIR libexec/gaia-trace)
else()
  set(GAIA_PRIVATE_DIR lib/gaia-trace)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Shim.cmake)

add_library(gaia_options INTERFACE)
target_include_directories(gaia_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(gaia_options INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers $<$<BOOL:${GAIA_WERROR}>:-Werror>)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(closefrom unistd.h GAIA_HAVE_GLIBC_2_34)
if(NOT GAIA_HAVE_GLIBC_2_34)
  target_compile_options(gaia_options INTERFACE -include${PROJECT_SOURCE_DIR}/cmake/old_glibc.h)
  # Threads and the loader are then libraries of their own.
  target_link_libraries(gaia_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
endif()

add_library(gaia_sanitizers INTERFACE)
if(GAIA_SANITIZE)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    message(FATAL_ERROR "GAIA_SANITIZE needs Clang, for libFuzzer: set CMAKE_CXX_COMPILER")
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE -O1)
  # Coverage is without comparisons, which would make the tests several times as slow.
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all
    -fsanitize-coverage=inline-8bit-counters,pc-table)
  target_compile_options(gaia_sanitizers INTERFACE ${sanitize} -g1 -D_GLIBCXX_ASSERTIONS)
  # A kernel with much address randomisation can load a PIE where Clang 14's ASan keeps its heap.
  target_link_options(gaia_sanitizers INTERFACE ${sanitize} -no-pie -fuse-ld=lld)
endif()

add_subdirectory(trace)
add_subdirectory(analysis)
add_subdirectory(cli)
if(GAIA_HAVE_CUDA)
  add_subdirectory(shim)
endif()
include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BUILD_TESTING AND NOT GAIA_SANITIZE)
  add_subdirectory(bench)
endif()
