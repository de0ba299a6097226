# Test doubles for libcuda.so.1 and libcupti.so.13. Nothing here is installed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/cupti.cpp$")
add_library(fake_cuda SHARED ${sources})
compile_as_one(fake_cuda)
# With this, cuda.h declares every ABI under its exported name and so checks our signatures.
target_compile_definitions(fake_cuda PRIVATE __CUDA_API_VERSION_INTERNAL)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(fake_cupti SHARED cupti.cpp)
target_link_libraries(fake_cupti PRIVATE fake_cuda)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)

foreach(name cuda cupti)
  set(library fake_${name})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${library} PUBLIC gaia_cuda_headers PRIVATE gaia_options Threads::Threads)
  # As in the real libraries, a call from one entry point to another bypasses a preloaded hook.
  target_link_options(${library} PRIVATE LINKER:-Bsymbolic)
  target_link_options(${library} PRIVATE LINKER:--no-undefined LINKER:--version-script=${exports})
  # A folder of their own, so that LD_LIBRARY_PATH can offer them and nothing else.
  set_target_properties(${library} PROPERTIES
    LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)
endforeach()

add_library(fake_newer_cupti SHARED $<TARGET_OBJECTS:fake_cupti> newer_cupti/second_api.cpp)
target_link_libraries(fake_newer_cupti PRIVATE fake_cuda gaia_options)
target_link_options(fake_newer_cupti PRIVATE
  LINKER:-Bsymbolic LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cupti.map)
set_target_properties(fake_newer_cupti PROPERTIES
  OUTPUT_NAME cupti SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/newer)
