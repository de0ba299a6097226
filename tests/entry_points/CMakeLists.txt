# The hook table against the toolkit's headers, and the rare calls that only these tests make.
add_executable(entry_point_tests audit.cpp audit_test.cpp headers.cpp hook_rows.cpp)
compile_as_one(entry_point_tests)
target_link_libraries(entry_point_tests PRIVATE gaia_test_main gaia_cuda_headers)
# Without this, cuda.h renames the entry points that have several ABI versions.
set_source_files_properties(hook_rows.cpp PROPERTIES
  COMPILE_DEFINITIONS __CUDA_API_VERSION_INTERNAL)
get_target_property(includes gaia_cuda_headers INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM includes ${xxhash_INCLUDE_DIRS})
list(JOIN includes : includes)
target_compile_definitions(entry_point_tests PRIVATE GAIA_CUDA_INCLUDES="${includes}")

catch_discover_tests(entry_point_tests TEST_PREFIX "entry points: "
  PROPERTIES LABELS entry_points TIMEOUT 300)

# The fake driver under another name, so that the extended one can stand in front of it.
set(libraries ${CMAKE_CURRENT_BINARY_DIR}/lib)
add_library(fake_cuda_behind SHARED $<TARGET_OBJECTS:fake_cuda>)
target_link_options(fake_cuda_behind PRIVATE
  LINKER:-Bsymbolic LINKER:--version-script=${PROJECT_SOURCE_DIR}/tests/fake_driver/cuda.map)
set_target_properties(fake_cuda_behind PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.fake LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${libraries})

add_library(extended_cuda SHARED extended_driver.cpp)
target_compile_definitions(extended_cuda PRIVATE __CUDA_API_VERSION_INTERNAL)
target_link_libraries(extended_cuda
  PUBLIC gaia_options gaia_cuda_headers fake_cuda_behind PRIVATE ${CMAKE_DL_LIBS})
target_link_options(extended_cuda PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-as-needed)
set_target_properties(extended_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${libraries})

add_executable(rare_calls rare_calls.cpp)
target_link_libraries(rare_calls PRIVATE extended_cuda ${CMAKE_DL_LIBS})
target_compile_options(rare_calls PRIVATE -g1)

target_sources(end_to_end_tests PRIVATE rare_calls_test.cpp second_cupti_api_test.cpp)
add_dependencies(end_to_end_tests rare_calls fake_newer_cupti)
