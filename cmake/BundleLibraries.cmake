# Run by `cmake --install`: copies the shared libraries, each under the name that the loader asks
# for, and lists the files that they came from in `bundled_files`.
cmake_policy(VERSION 3.22)

cmake_path(ABSOLUTE_PATH private_folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
set(bundled_files)

macro(bundle folder)
  foreach(library ${ARGN})
    file(REAL_PATH "${library}" original)
    cmake_path(GET library FILENAME name)
    file(INSTALL DESTINATION "${folder}" TYPE FILE RENAME "${name}" FILES "${original}")
    list(APPEND bundled_files "${original}")
  endforeach()
endmacro()

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" RESOLVED_DEPENDENCIES_VAR program_libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
bundle("${private_folder}/runtime" ${program_libraries})
bundle("${private_folder}" ${shim_libraries})
