add_executable(self-test self_test.cpp)
target_link_libraries(self-test PRIVATE gaia_options gaia_cuda_headers ${CMAKE_DL_LIBS})
target_link_options(self-test PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(self-test PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR})
add_dependencies(gaia-trace self-test)
