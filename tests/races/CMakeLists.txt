# The shim under ThreadSanitizer.
set(sanitize -fsanitize=thread)

get_target_property(sources gaia-trace-shim SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/shim/)
list(TRANSFORM sources REPLACE "/shim/\\.\\./" "/")
add_library(race_shim MODULE ${sources} activity_buffers.cpp)
target_link_libraries(race_shim PRIVATE gaia_options gaia_cuda_headers)
target_compile_options(race_shim PRIVATE ${sanitize} -g1 -ftls-model=initial-exec)
set_source_files_properties(${PROJECT_SOURCE_DIR}/shim/hooks.cpp PROPERTIES
  COMPILE_DEFINITIONS __CUDA_API_VERSION_INTERNAL)

# The sanitizer calls dlsym before instrumented code can run, so that hook stays hidden.
set(exports ${PROJECT_SOURCE_DIR}/shim/exports.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports})
file(READ ${exports} symbols)
string(REPLACE "dlsym;" "" symbols "${symbols}")
file(CONFIGURE OUTPUT exports.map CONTENT "${symbols}")
target_link_options(race_shim PRIVATE
  ${sanitize} LINKER:--wrap=malloc LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(race_shim PROPERTIES
  OUTPUT_NAME gaia-trace-shim
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${GAIA_PRIVATE_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)

add_executable(eight_threads eight_threads.cpp)
target_link_libraries(eight_threads PRIVATE
  gaia_options fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(eight_threads PRIVATE ${sanitize} -g1)
target_link_options(eight_threads PRIVATE ${sanitize} -no-pie)

target_sources(end_to_end_tests PRIVATE races_test.cpp)
target_compile_definitions(end_to_end_tests PRIVATE
  GAIA_RACES="${CMAKE_CURRENT_BINARY_DIR}" GAIA_RACE_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(end_to_end_tests race_shim eight_threads)
