add_library(gaia_cli STATIC
  analyze_command.cpp claim_reader.cpp environment.cpp explain_command.cpp
  function_table.cpp interference.cpp judging.cpp launcher.cpp load_trace.cpp
  files.cpp packer.cpp process_tree.cpp provenance.cpp render_json.cpp render_text.cpp
  run_command.cpp symbolizer.cpp terminal.cpp first_run.cpp recording.cpp render_summary.cpp verify_command.cpp
  gate/batch.cpp gate/gate_command.cpp gate/harness.cpp gate/harness_result.cpp gate/job.cpp
  gate/job_options.cpp compare_command.cpp doctor_command.cpp export_command.cpp
  inherited_state.cpp journal.cpp keeper.cpp live_trace.cpp spool.cpp trace_destination.cpp
  workspace.cpp render_comparison.cpp perfetto/export.cpp perfetto/track_writer.cpp)
target_link_libraries(gaia_cli
  PUBLIC gaia_analysis gaia_trace_io
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::dw PkgConfig::elf PkgConfig::md PkgConfig::re2 ${CMAKE_DL_LIBS})
target_compile_definitions(gaia_cli PUBLIC
  GAIA_VERSION="${PROJECT_VERSION}" GAIA_PRIVATE_DIR="${GAIA_PRIVATE_DIR}")
add_subdirectory(html)

target_include_directories(gaia_cli SYSTEM PRIVATE ${GAIA_PROTOZERO})

add_executable(gaia-trace main.cpp)
target_link_libraries(gaia-trace PRIVATE gaia_cli CLI11::CLI11 spdlog::spdlog)
set_target_properties(gaia-trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/harness ${PROJECT_BINARY_DIR}/${GAIA_PRIVATE_DIR}/harness SYMBOLIC)
# Parsing options needs no optimiser, which takes a minute over CLI11.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
# Nor does a line of JSON for each candidate.
set_source_files_properties(gate/batch.cpp gate/gate_command.cpp gate/harness.cpp
  gate/harness_result.cpp gate/job.cpp gate/job_options.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(GAIA_HAVE_CUDA)
  add_subdirectory(self_test)
endif()
