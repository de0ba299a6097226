# Programs for the end-to-end tests to trace. They run over the fake driver.
add_custom_target(test_programs ALL)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/bin)

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE" "LINK;OPTIONS")
  if(NOT arg_SOURCE)
    set(arg_SOURCE ${name}.cpp)
  endif()
  set(target program_${name})
  add_executable(${target} ${arg_SOURCE})
  target_link_libraries(${target} PRIVATE
    gaia_options gaia_cuda_headers Threads::Threads ${CMAKE_DL_LIBS} ${arg_LINK})
  target_compile_options(${target} PRIVATE -O0 -g1 ${arg_OPTIONS})
  # Each test says through LD_LIBRARY_PATH which driver there is.
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON)
  add_dependencies(test_programs ${target})
endfunction()

foreach(name contexts evidence graphs harnesses host_waits operations processes streams threads)
  add_test_program(${name} LINK fake_cuda)
endforeach()
foreach(name endings fences gate_server hazards outputs timers)
  add_test_program(${name} LINK fake_cuda)
endforeach()
add_test_program(operations_per_thread SOURCE operations.cpp LINK fake_cuda
  OPTIONS -DCUDA_API_PER_THREAD_DEFAULT_STREAM)
add_test_program(inception LINK fake_cuda OPTIONS -O2 -g)
add_test_program(inception_without_debug_info SOURCE inception.cpp LINK fake_cuda OPTIONS -O2 -g0)
add_test_program(harnesses_optimised SOURCE harnesses.cpp LINK fake_cuda OPTIONS -O2 -g)
add_test_program(harnesses_without_debug_info SOURCE harnesses.cpp LINK fake_cuda OPTIONS -O2 -g0)
add_test_program(evidence_with_own_clock SOURCE evidence.cpp LINK fake_cuda OPTIONS -DOWN_CLOCK)
add_test_program(lookups)
add_test_program(profiler LINK fake_cuda fake_cupti)
add_test_program(profiler_by_dlsym SOURCE profiler.cpp LINK fake_cuda OPTIONS -DCUPTI_BY_DLSYM)

foreach(name disk_faults driver_variables future_python plugin)
  add_library(${name} MODULE libraries/${name}.cpp)
  target_link_libraries(${name} PRIVATE gaia_options ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON)
  add_dependencies(test_programs ${name})
endforeach()
target_link_libraries(plugin PRIVATE fake_cuda)
target_compile_options(plugin PRIVATE -O0 -g1)

foreach(layer upper_layer lower_layer)
  add_library(${layer} SHARED libraries/layer.cpp)
  target_link_libraries(${layer} PRIVATE gaia_options ${CMAKE_DL_LIBS})
  set_target_properties(${layer} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
endforeach()
add_test_program(bystander LINK fake_cuda -Wl,--no-as-needed,-rpath,${folder} upper_layer lower_layer)

if(GAIA_NVCC)
  add_custom_command(OUTPUT ${folder}/static_runtime
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${GAIA_NVCC} -std=c++17 -g -I${PROJECT_SOURCE_DIR} -o ${folder}/static_runtime
            ${CMAKE_CURRENT_SOURCE_DIR}/static_runtime.cu
    DEPENDS static_runtime.cu common/looked_up.h common/program.h
    VERBATIM)
  add_custom_target(program_static_runtime DEPENDS ${folder}/static_runtime)
  add_dependencies(test_programs program_static_runtime)
endif()
