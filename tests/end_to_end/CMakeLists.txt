# Tests that run the real gaia-trace, on the programs in ../programs, over the fake driver.
set(python_versions 3.10 3.11 3.12 3.13)
set(GAIA_TEST_PYTHONS "" CACHE STRING
  "CPython interpreters to test with (default: python3.10 to python3.13 on PATH)")

add_executable(end_to_end_tests analyzer_test.cpp install_test.cpp verdicts.cpp workspace.cpp)
target_link_libraries(end_to_end_tests PRIVATE
  gaia_options gaia_test_main nlohmann_json::nlohmann_json)
# Their time goes into the programs that they start; optimising them only slows the build.
target_compile_options(end_to_end_tests PRIVATE -O0)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH tests_source)
cmake_path(GET CMAKE_CURRENT_BINARY_DIR PARENT_PATH tests_build)
target_compile_definitions(end_to_end_tests PRIVATE
  GAIA_TOOL="$<TARGET_FILE:gaia-trace>"
  GAIA_BUILD="$<TARGET_FILE_DIR:gaia-trace>/.."
  GAIA_COMPILER="${CMAKE_CXX_COMPILER}"
  GAIA_CMAKE="${CMAKE_COMMAND}"
  GAIA_FAKE_LIBRARIES="${tests_build}/fake_driver/lib"
  GAIA_PROGRAMS="${tests_build}/programs/bin"
  GAIA_PROGRAM_SOURCES="${tests_source}/programs"
  $<$<BOOL:${GAIA_HAVE_CUDA}>:GAIA_HAVE_CUDA>
  $<$<BOOL:${GAIA_NVCC}>:GAIA_HAVE_NVCC>
  $<$<BOOL:${GAIA_SANITIZE}>:GAIA_SANITIZE>)
add_dependencies(end_to_end_tests gaia-trace)

# The timeouts only keep a hang from holding up the whole run.
include(${Catch2_DIR}/Catch.cmake)
catch_discover_tests(end_to_end_tests TEST_SPEC "~[python]" TEST_PREFIX "end to end: "
  PROPERTIES LABELS end_to_end TIMEOUT 300)

if(NOT GAIA_HAVE_CUDA)
  return()
endif()

target_sources(end_to_end_tests PRIVATE
  judging_options_test.cpp live_run_test.cpp ordering_test.cpp python_test.cpp tracing_test.cpp
  windows_test.cpp)
target_sources(end_to_end_tests PRIVATE
  fences_test.cpp gate_test.cpp later_runs_test.cpp reproducibility_test.cpp)
target_sources(end_to_end_tests PRIVATE
  bystanders_test.cpp endings_test.cpp full_disk_test.cpp job.cpp killed_tool_test.cpp
  process_tree_test.cpp signals_test.cpp ${PROJECT_SOURCE_DIR}/cli/process_tree.cpp)
target_link_libraries(end_to_end_tests PRIVATE gaia_trace_io)
add_dependencies(end_to_end_tests test_programs fake_cupti)

set(candidates ${GAIA_TEST_PYTHONS})
if(NOT candidates)
  list(TRANSFORM python_versions PREPEND python OUTPUT_VARIABLE candidates)
endif()
foreach(candidate IN LISTS candidates)
  execute_process(
    COMMAND ${candidate} -c
            "import ctypes, sys; print('%d.%d' % sys.version_info[:2], sys.executable, sep=';')"
    RESULT_VARIABLE failed OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT failed)
    list(POP_FRONT answer version)
    set(python_${version} ${answer})
  endif()
endforeach()

foreach(version IN LISTS python_versions)
  set(name "end to end: Python ${version}")
  if(python_${version})
    add_test(NAME ${name} COMMAND end_to_end_tests "[python]")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT GAIA_TEST_PYTHON=${python_${version}})
  else()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: no Python ${version} here")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped")
  endif()
  set_tests_properties(${name} PROPERTIES LABELS end_to_end TIMEOUT 600)
endforeach()
