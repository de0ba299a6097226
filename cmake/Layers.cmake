# One target for each folder of layers.txt.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/layers.txt)

# A target's sources are compiled as one unit: headers are nine tenths of a small file's cost. A file
# with options of its own stays apart. -DGAIA_UNITY=OFF shows whether each compiles alone.
function(compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GAIA_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# add_folder(TARGET FOLDER TYPE): a library of all that is in the folder.
function(add_folder target folder type)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(${target} ${type} ${sources})
  target_link_libraries(${target} PUBLIC gaia_options)
  compile_as_one(${target})
endfunction()

# add_layer(FOLDER [LIBRARY...]): `analysis/model` becomes gaia_analysis_model, linked to its row.
function(add_layer folder)
  file(STRINGS ${PROJECT_SOURCE_DIR}/layers.txt row REGEX "^${folder}:")
  string(REGEX MATCHALL "[a-z_/]+" targets "${row}")
  list(TRANSFORM targets REPLACE / _)
  list(TRANSFORM targets PREPEND gaia_)
  list(POP_FRONT targets target)
  add_folder(${target} ${folder} STATIC)
  target_link_libraries(${target} PUBLIC ${targets} gaia_sanitizers ${ARGN})
endfunction()
