# Stands in for tests that need what this machine lacks, so that they are not left out in silence.
function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped")
endfunction()

add_test(NAME "golden: every recorded trace gives the same reports"
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/golden/run $<TARGET_FILE:gaia-trace> check)
set_tests_properties("golden: every recorded trace gives the same reports" PROPERTIES
  LABELS golden TIMEOUT 600)

add_subdirectory(fuzz)
if(NOT Catch2_FOUND)
  add_skipped_test("unit and end to end" "Catch2 is not installed")
  return()
endif()
include(${Catch2_DIR}/Catch.cmake)

# Tests spend their time in the code under test, and compile several times as fast this way.
add_compile_options(-O0)
add_subdirectory(support)
add_subdirectory(unit)
# The rest is the same in any build. GAIA_TRACE_TOOL points a plain build's at a sanitized tool.
if(GAIA_SANITIZE)
  return()
endif()

add_subdirectory(end_to_end)
if(GAIA_HAVE_CUDA AND GAIA_CUDA_VERSION GREATER_EQUAL 13000)
  add_subdirectory(fake_driver)
  add_subdirectory(programs)
  add_subdirectory(entry_points)
  add_subdirectory(races)
else()
  add_skipped_test("tracing over the fake driver" "it needs the headers of CUDA 13")
endif()
