# Tests of the analysis and the trace format. They need neither a GPU nor the CUDA toolkit.
file(GLOB sources CONFIGURE_DEPENDS *.cpp guesses/*.cpp measured/*.cpp)
add_executable(unit_tests ${sources})
compile_as_one(unit_tests)
target_link_libraries(unit_tests PRIVATE gaia_test_main gaia_cli_commands)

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
  target_compile_definitions(unit_tests PRIVATE GAIA_HAVE_NVCC)
else()
  add_skipped_test("unit: clock kernels in real cubins" "there is no nvcc")
endif()

# The timeouts only keep a hang from holding up the whole run.
catch_discover_tests(unit_tests TEST_SPEC "~[samples]" TEST_PREFIX "unit: "
  PROPERTIES LABELS unit TIMEOUT 600)
catch_discover_tests(unit_tests TEST_SPEC "[samples]" TEST_PREFIX "unit: "
  PROPERTIES LABELS samples TIMEOUT 600)

set(name "gpu: every sample ends as it declares")
add_test(NAME ${name}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/record_and_judge $<TARGET_FILE:unit_tests>
          $<TARGET_FILE:gaia-trace> $<BOOL:${GAIA_HAVE_CUDA}>)
set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT 7200)
