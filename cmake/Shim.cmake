# add_shim(NAME EXPORTS FOLDER): the preloaded library, built into FOLDER. Its parts are the targets
# NAME_cupti, NAME_shim_os and so on, and what NAME_options is given reaches them all. Of trace/ it
# uses headers alone.
function(add_shim name exports output_folder)
  add_library(${name}_options INTERFACE)
  target_link_libraries(${name}_options INTERFACE gaia_cuda_headers)
  # Being preloaded, it can use the fastest thread-local storage.
  target_compile_options(${name}_options INTERFACE
    -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections)

  add_library(${name} MODULE)
  foreach(folder cupti shim/os shim/record shim/experiments shim/hooks)
    string(REPLACE / _ part ${name}_${folder})
    add_folder(${part} ${folder} OBJECT)
    target_link_libraries(${part} PUBLIC ${name}_options)
    target_link_libraries(${name} PRIVATE ${part})
  endforeach()
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME gaia-trace-shim LIBRARY_OUTPUT_DIRECTORY ${output_folder} LINK_DEPENDS ${exports})

  set(hooks ${PROJECT_SOURCE_DIR}/shim/hooks)
  # Without this, cuda.h renames the entry points that have several ABI versions.
  set_source_files_properties(${hooks}/thunks.cpp ${PROJECT_SOURCE_DIR}/shim/record/hook_table.cpp
    PROPERTIES COMPILE_DEFINITIONS __CUDA_API_VERSION_INTERNAL)
  # Link-time optimisation does not see the symbols that top-level assembly defines and uses.
  set_source_files_properties(${hooks}/thunks.cpp ${hooks}/lookup.cpp ${hooks}/tripwires.cpp
    PROPERTIES COMPILE_OPTIONS -fno-lto)
endfunction()
