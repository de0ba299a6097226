# Tests of the analysis and the trace format. They need neither a GPU nor the CUDA toolkit.
add_executable(unit_tests
  activity_test.cpp benchmarks_test.cpp clock_kernels_test.cpp codec_test.cpp
  compare_bytes_test.cpp forced_sync_test.cpp many_lanes_test.cpp order_oracle.cpp order_test.cpp statistics_test.cpp
  random_program.cpp released_formats_test.cpp samples_test.cpp stream_rules_test.cpp text_test.cpp
  trace_builder.cpp trace_file_test.cpp)
target_link_libraries(unit_tests PRIVATE gaia_test_main gaia_cli)
set_source_files_properties(samples_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "GAIA_SAMPLES=\"${PROJECT_SOURCE_DIR}/samples\";GAIA_TRACES=\"${PROJECT_SOURCE_DIR}/tests/traces\"")
set_source_files_properties(released_formats_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "GAIA_FORMATS=\"${PROJECT_SOURCE_DIR}/tests/formats\"")

if(GAIA_HAVE_CUDA AND GAIA_NVCC)
  # The oldest and the newest encodings, and the one on which the samples run.
  foreach(architecture 75 90 120)
    set(cubin ${CMAKE_CURRENT_BINARY_DIR}/clock_kernels.sm_${architecture}.cubin)
    add_custom_command(OUTPUT ${cubin}
      COMMAND ${GAIA_NVCC} -cubin -arch=sm_${architecture} -o ${cubin}
              ${CMAKE_CURRENT_SOURCE_DIR}/clock_kernels.cu
      DEPENDS clock_kernels.cu
      VERBATIM)
    target_sources(unit_tests PRIVATE ${cubin})
  endforeach()
  set_source_files_properties(clock_kernels_test.cpp PROPERTIES COMPILE_DEFINITIONS
    "GAIA_CUBINS=\"${CMAKE_CURRENT_BINARY_DIR}\"")
endif()

# The timeouts only keep a hang from holding up the whole run.
include(${Catch2_DIR}/Catch.cmake)
catch_discover_tests(unit_tests TEST_PREFIX "unit: " PROPERTIES LABELS unit TIMEOUT 600)

set(name "gpu: every sample ends as it declares")
add_test(NAME ${name}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/record_and_judge $<TARGET_FILE:unit_tests>
          $<TARGET_FILE:gaia-trace> $<BOOL:${GAIA_HAVE_CUDA}>)
set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 7200)
