# Tests that run the real gaia-trace, on the programs in ../programs, over the fake driver.
set(python_versions 3.10 3.11 3.12 3.13 3.14 3.14t)
set(GAIA_TEST_PYTHONS "" CACHE STRING
  "CPython interpreters to test with (default: python3.10 to python3.14t on PATH)")
set(GAIA_TEST_CONDA_PYTHON "" CACHE FILEPATH "A CPython 3.12 from conda-forge to test with")

set(support ${PROJECT_SOURCE_DIR}/tests/support)
add_executable(end_to_end_tests
  ${support}/verdicts.cpp ${support}/workspace.cpp analyzer_test.cpp install_test.cpp)
compile_as_one(end_to_end_tests)
target_link_libraries(end_to_end_tests PRIVATE gaia_test_main gaia_cli_os nlohmann_json::nlohmann_json)
target_compile_definitions(end_to_end_tests PRIVATE
  GAIA_COMPILER="${CMAKE_CXX_COMPILER}"
  GAIA_CMAKE="${CMAKE_COMMAND}"
  $<$<BOOL:${GAIA_NVCC}>:GAIA_HAVE_NVCC>)
add_dependencies(end_to_end_tests gaia-trace)

# The timeouts only keep a hang from holding up the whole run.
catch_discover_tests(end_to_end_tests TEST_SPEC "~[python]~[unsanitized]" TEST_PREFIX "end to end: "
  PROPERTIES LABELS end_to_end TIMEOUT 300)
catch_discover_tests(end_to_end_tests TEST_SPEC "[unsanitized]" TEST_PREFIX "end to end: "
  PROPERTIES LABELS unsanitized TIMEOUT 300)

if(NOT GAIA_HAVE_CUDA OR GAIA_CUDA_VERSION LESS 13000)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(analyzer|install)_test.cpp$")
target_sources(end_to_end_tests PRIVATE ${support}/job.cpp ${sources})
target_compile_definitions(end_to_end_tests PRIVATE GAIA_HAVE_CUDA)
add_dependencies(end_to_end_tests test_programs fake_cupti)
if(NOT GAIA_NVCC)
  add_skipped_test("end to end: a static CUDA runtime" "there is no nvcc")
endif()

find_program(GAIA_VALGRIND valgrind)
if(GAIA_VALGRIND)
  target_compile_definitions(end_to_end_tests PRIVATE GAIA_VALGRIND="${GAIA_VALGRIND}")
else()
  add_skipped_test("end to end: Valgrind" "there is no valgrind")
endif()

set(candidates ${GAIA_TEST_PYTHONS})
if(NOT candidates)
  list(TRANSFORM python_versions PREPEND python OUTPUT_VARIABLE candidates)
endif()
# The tests write no bytecode, so importing these here saves compiling them in every run.
set(modules "contextlib, ctypes, datetime, logging, queue, sys, typing, multiprocessing.synchronize, \
multiprocessing.popen_forkserver, multiprocessing.popen_spawn_posix, runpy, pkgutil")
foreach(candidate IN LISTS candidates GAIA_TEST_CONDA_PYTHON)
  execute_process(
    COMMAND ${candidate} -c
            "import ${modules}; print('%d.%d' % sys.version_info[:2] + sys.abiflags, sys.executable, sep=';')"
    RESULT_VARIABLE failed OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT failed)
    list(POP_FRONT answer version)
    if(NOT python_${version})
      set(python_${version} ${answer})
    endif()
  endif()
endforeach()

function(add_python_test version python tags)
  set(name "end to end: Python ${version}")
  if(python)
    add_test(NAME ${name} COMMAND end_to_end_tests ${tags})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT GAIA_TEST_PYTHON=${python})
  else()
    add_skipped_test(${name} "there is no Python ${version}")
  endif()
  # What differs between them is in the shim, so one is enough for the sanitized tool.
  if(version STREQUAL 3.11)
    set_tests_properties(${name} PROPERTIES LABELS end_to_end TIMEOUT 600)
  else()
    set_tests_properties(${name} PROPERTIES LABELS unsanitized TIMEOUT 600)
  endif()
endfunction()

foreach(version IN LISTS python_versions)
  add_python_test(${version} "${python_${version}}" "[python]")
endforeach()
# It is built for an old glibc, so its locks read the real-time clock.
add_python_test("3.12 from conda-forge" "${GAIA_TEST_CONDA_PYTHON}" "[build]")
