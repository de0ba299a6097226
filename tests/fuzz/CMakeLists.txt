# libFuzzer's targets, which are part of the sanitizer build.
if(NOT GAIA_SANITIZE)
  # Other builds only list them, for clang-tidy.
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(fuzz_sources PRIVATE gaia_options PkgConfig::zstd)
  return()
endif()

add_executable(make_seeds container.cpp make_seeds.cpp)
target_link_libraries(make_seeds PRIVATE gaia_trace)
add_custom_target(fuzzers DEPENDS make_seeds)

function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNS;LINK" "SOURCES")
  add_executable(fuzz_${name} fuzz_${name}.cpp ${arg_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${arg_LINK})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  # The operands of comparisons hold addresses, which would make each run differ.
  add_test(NAME "fuzz: ${name}"
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${CMAKE_CURRENT_BINARY_DIR} ${name} afresh
            -seed=1 -runs=${arg_RUNS} -use_cmp=0 -reload=0)
  set_tests_properties("fuzz: ${name}" PROPERTIES LABELS fuzz TIMEOUT 1200)
endfunction()

add_fuzzer(file LINK gaia_trace RUNS 5000)
add_fuzzer(records SOURCES container.cpp mutator.cpp LINK gaia_cli_commands RUNS 400)
add_fuzzer(claims LINK gaia_cli_commands RUNS 1500)
add_fuzzer(suppressions LINK gaia_analysis_report RUNS 100000)
