# The shim under ThreadSanitizer.
set(sanitize -fsanitize=thread)

# The loader's hooks are called before instrumented code can run, so they stay hidden.
set(exports ${PROJECT_SOURCE_DIR}/shim/exports.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports})
file(READ ${exports} symbols)
string(REGEX REPLACE "(dlsym|dlopen|__gmon_start__);" "" symbols "${symbols}")
file(CONFIGURE OUTPUT exports.map CONTENT "${symbols}")

add_shim(race_shim ${CMAKE_CURRENT_BINARY_DIR}/exports.map
  ${CMAKE_CURRENT_BINARY_DIR}/${GAIA_PRIVATE_DIR})
target_sources(race_shim PRIVATE activity_buffers.cpp)
target_compile_options(race_shim_options INTERFACE ${sanitize} -g1)
target_link_options(race_shim PRIVATE ${sanitize} LINKER:--wrap=malloc)

add_executable(eight_threads eight_threads.cpp)
target_link_libraries(eight_threads PRIVATE
  gaia_options fake_cuda Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(eight_threads PRIVATE ${sanitize} -g1)
target_link_options(eight_threads PRIVATE ${sanitize} -no-pie)

target_sources(end_to_end_tests PRIVATE races_test.cpp)
add_dependencies(end_to_end_tests race_shim eight_threads)
