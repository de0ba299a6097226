# Run by `cmake --install`: copies the licence of each system package that has a part in the tree.
# Which those are, and their versions, depends on the machine that builds it.
cmake_policy(VERSION 3.22)

set(licenses "${private_folder}/licenses")
find_program(dpkg_query dpkg-query)
if(NOT dpkg_query)
  message(WARNING "Without dpkg, the bundled libraries' licences cannot be found. Add them to "
    "${licenses} before you pass this build on: NOTICE lists them.")
  return()
endif()

# dpkg knows a file under /lib or under /usr/lib, though one is a link to the other.
list(REMOVE_DUPLICATES bundled_files)
list(TRANSFORM bundled_files REPLACE "^(/usr)?/" "*/" OUTPUT_VARIABLE patterns)
execute_process(COMMAND "${dpkg_query}" --search ${patterns}
  OUTPUT_VARIABLE owners ERROR_VARIABLE unowned)
if(unowned)
  message(WARNING "Add these libraries' licences to ${licenses} before you pass this build on:\n"
    "${unowned}")
endif()
string(REGEX REPLACE ": [^\n]*\n" ";" packages "${owners}")
list(APPEND packages ${header_only_packages})
list(REMOVE_ITEM packages "")
list(REMOVE_DUPLICATES packages)
list(SORT packages)

foreach(package IN LISTS packages)
  string(REGEX REPLACE ":.*" "" name "${package}")
  set(notice "/usr/share/doc/${name}/copyright")
  if(NOT EXISTS "${notice}")
    message(WARNING "Add the licence of ${name} to ${licenses} before you pass this build on: "
      "there is no ${notice}")
    continue()
  endif()
  file(INSTALL DESTINATION "${licenses}" TYPE FILE RENAME "${name}.txt" FILES "${notice}")

  # A notice names the long licences in place of quoting them.
  file(READ "${notice}" text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" named "${text}")
  foreach(license IN LISTS named)
    if(EXISTS "${license}")
      cmake_path(GET license FILENAME name)
      file(REAL_PATH "${license}" license)
      file(INSTALL DESTINATION "${licenses}/common" TYPE FILE RENAME "${name}" FILES "${license}")
    endif()
  endforeach()
endforeach()

execute_process(
  COMMAND "${dpkg_query}" --show
          [[--showformat=${Package} ${Version}, from the source package ${source:Package} ${source:Version}\n]]
          ${packages}
  OUTPUT_VARIABLE versions ERROR_QUIET)
cmake_host_system_information(RESULT system QUERY DISTRIB_PRETTY_NAME)
set(listing "$ENV{DESTDIR}${licenses}/PACKAGES")
file(WRITE "${listing}" "The bundled libraries are those of ${system}, unchanged.\n\n${versions}")
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${licenses}/PACKAGES")
