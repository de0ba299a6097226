# Run by `cmake --install` for the portable wheel: copies the licence of each conda package that has a
# part in it. The wheel is made to be passed on, so a licence that cannot be found stops the build.
cmake_policy(VERSION 3.22)

set(licenses "${private_folder}/licenses")
set(compiled_in cli11 nlohmann_json spdlog xxhash libgcc-devel_linux-64 libstdcxx-devel_linux-64)
file(REAL_PATH "${conda_prefix}" conda_prefix)
set(unowned ${bundled_files})
set(versions)

file(GLOB records "${conda_prefix}/conda-meta/*.json")
foreach(record IN LISTS records)
  file(READ "${record}" package)
  string(JSON name GET "${package}" name)
  set(has_part OFF)
  foreach(library IN LISTS bundled_files)
    file(RELATIVE_PATH relative "${conda_prefix}" "${library}")
    string(FIND "${package}" "\"${relative}\"" place)
    if(place GREATER -1)
      set(has_part ON)
      list(REMOVE_ITEM unowned "${library}")
    endif()
  endforeach()
  if(NOT has_part AND NOT name IN_LIST compiled_in)
    continue()
  endif()

  string(JSON unpacked GET "${package}" extracted_package_dir)
  string(JSON license GET "${package}" license)
  set(texts "${unpacked}/info/licenses/")
  if(license MATCHES GCC-exception)
    set(texts "${conda_prefix}/share/licenses/libstdc++/")
  endif()
  file(INSTALL DESTINATION "${licenses}/${name}" TYPE DIRECTORY FILES "${texts}")
  cmake_path(GET record STEM LAST_ONLY build)
  string(APPEND versions "${build}: ${license}\n")
endforeach()
if(unowned)
  message(FATAL_ERROR "These libraries are not from ${conda_prefix}: ${unowned}")
endif()

# conda-forge has no protozero, and GCC's exception and the LGPL only add to the GPL.
file(INSTALL DESTINATION "${licenses}/protozero" TYPE FILE
  FILES /usr/share/doc/libprotozero-dev/copyright)
file(INSTALL DESTINATION "${licenses}/common" TYPE FILE
  FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/GPL-3)
execute_process(COMMAND dpkg-query --show libprotozero-dev
  OUTPUT_VARIABLE protozero COMMAND_ERROR_IS_FATAL ANY)

file(WRITE "$ENV{DESTDIR}${licenses}/PACKAGES"
  "These are conda-forge's packages, unchanged. Each holds its recipe, which names its source.\n\n"
  "${versions}\nThis one is from the system that built the wheel.\n\n${protozero}")
