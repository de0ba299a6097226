add_compile_definitions(GAIA_VERSION="${PROJECT_VERSION}")

add_layer(cli/os fmt::fmt)
add_layer(cli/record PkgConfig::dw PkgConfig::elf PkgConfig::md ${CMAKE_DL_LIBS})
# A wheel differs from a plain build in this file alone.
set_source_files_properties(record/installation.cpp PROPERTIES
  COMPILE_DEFINITIONS GAIA_PRIVATE_DIR="${GAIA_PRIVATE_DIR}")

add_subdirectory(render/page)
add_layer(cli/render nlohmann_json::nlohmann_json PkgConfig::md)
target_include_directories(gaia_cli_render SYSTEM PRIVATE ${GAIA_PROTOZERO})

# manylinux allows only old versions of libstdc++'s symbols, and conda-forge's spdlog has newer ones.
add_layer(cli/commands CLI11::CLI11 PkgConfig::re2
  $<IF:$<BOOL:${GAIA_PORTABLE_PREFIX}>,spdlog::spdlog_header_only,spdlog::spdlog>)
# Parsing options, and a line of JSON for each candidate, need no optimiser. It takes minutes here.
target_compile_options(gaia_cli_commands PRIVATE -O0)
if(GAIA_SANITIZE)
  # No test spends its time in these.
  target_compile_options(gaia_cli_os PRIVATE -O0)
  target_compile_options(gaia_cli_record PRIVATE -O0)
endif()

add_executable(gaia-trace main.cpp)
target_link_libraries(gaia-trace PRIVATE gaia_cli_commands)
set_target_properties(gaia-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/harness ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR}/harness SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/gaia_trace
  ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR}/gaia_trace SYMBOLIC)

if(GAIA_HAVE_CUDA)
  add_subdirectory(self_test)
endif()
