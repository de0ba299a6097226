# libFuzzer's targets, which `./dev` builds with Clang and GAIA_FUZZ in a folder of their own.
if(NOT GAIA_FUZZ)
  # Other builds only compile them, so that they are linted and keep up with the code.
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(fuzz_sources OBJECT ${sources})
  target_link_libraries(fuzz_sources PRIVATE gaia_options PkgConfig::zstd)
  return()
endif()

# As much of the command line as it takes to judge a trace and to report on it.
get_target_property(sources gaia_cli SOURCES)
list(FILTER sources INCLUDE REGEX
  "(^|/)(claim_reader|files|harness_result|judging|render_.*|terminal|assets|page.*)\\.cpp$")
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/cli/ REGEX "^[^/]")
add_library(fuzz_cli STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_cli
  PUBLIC gaia_analysis gaia_trace_io
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::md PkgConfig::re2)
target_compile_definitions(fuzz_cli PRIVATE $<TARGET_PROPERTY:gaia_cli,COMPILE_DEFINITIONS>)

add_executable(make_seeds container.cpp make_seeds.cpp)
target_link_libraries(make_seeds PRIVATE gaia_trace_io)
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

add_fuzzer(file LINK gaia_trace_io RUNS 5000)
add_fuzzer(records SOURCES container.cpp mutator.cpp LINK fuzz_cli RUNS 3000)
add_fuzzer(suppressions LINK gaia_analysis RUNS 100000)
