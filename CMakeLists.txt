cmake_minimum_required(VERSION 3.22)
project(gaia-trace VERSION 0.1.0 LANGUAGES CXX)

option(GAIA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GAIA_FUZZ "Build the fuzzers in place of the tests, with Clang and the sanitizers" OFF)
option(GAIA_WITH_CUDA "Build the shim where CUDA's headers are found" ON)
option(GAIA_WERROR "Treat warnings as errors, as CI does" OFF)
option(BUILD_TESTING "Build the tests where Catch2 is found" ON)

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

add_library(gaia_options INTERFACE)
target_include_directories(gaia_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(gaia_options INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers $<$<BOOL:${GAIA_WERROR}>:-Werror>)

add_library(gaia_sanitizers INTERFACE)
if(GAIA_SANITIZE OR GAIA_FUZZ)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(gaia_sanitizers INTERFACE ${sanitize} -O1 -g1 -D_GLIBCXX_ASSERTIONS
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_link_options(gaia_sanitizers INTERFACE ${sanitize})
endif()
if(GAIA_FUZZ)
  target_compile_options(gaia_sanitizers INTERFACE -fsanitize=fuzzer-no-link)
  # A kernel with much address randomisation can load a PIE where Clang 14's ASan keeps its heap.
  target_link_options(gaia_sanitizers INTERFACE -fsanitize=fuzzer-no-link -no-pie)
endif()

add_subdirectory(trace)
add_subdirectory(analysis)
add_subdirectory(cli)
if(GAIA_HAVE_CUDA)
  add_subdirectory(shim)
endif()
include(cmake/Install.cmake)

if(GAIA_FUZZ)
  enable_testing()
  add_subdirectory(tests/fuzz)
elseif(BUILD_TESTING AND Catch2_FOUND)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
