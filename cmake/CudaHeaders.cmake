# Sets GAIA_HAVE_CUDA, and with it GAIA_CUDA_VERSION and the target gaia_cuda_headers. The shim needs
# headers only: it finds the driver and CUPTI when it runs.

# The first version to declare every type that a hook takes.
set(oldest_cuda 12040)

# Sets `folders` and `version` for the headers under `root`, or `problem` to why they will not do.
function(look_for_cuda_headers root)
  # A toolkit, conda's packages, and NVIDIA's wheels for CUDA 13 and for 12.
  set(layouts . extras/CUPTI targets/x86_64-linux cu13 cuda_runtime cuda_cupti cuda_nvcc nvtx)
  set(folders)
  foreach(header cuda.h cupti_activity.h crt/host_defines.h nvtx3/nvToolsExt.h)
    unset(folder)
    foreach(layout IN LISTS layouts)
      if(NOT folder AND EXISTS "${root}/${layout}/include/${header}")
        cmake_path(SET folder NORMALIZE "${root}/${layout}/include")
      endif()
    endforeach()
    if(NOT folder)
      set(problem "${root} has no ${header}" PARENT_SCOPE)
      return()
    endif()
    list(APPEND folders "${folder}")
  endforeach()

  list(GET folders 0 folder)
  file(STRINGS "${folder}/cuda.h" version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
  if(NOT version GREATER_EQUAL oldest_cuda)
    set(problem "${folder}/cuda.h has CUDA_VERSION ${version}" PARENT_SCOPE)
    return()
  endif()
  list(REMOVE_DUPLICATES folders)
  set(folders "${folders}" PARENT_SCOPE)
  set(version ${version} PARENT_SCOPE)
  set(problem "" PARENT_SCOPE)
endfunction()

function(find_cuda_headers)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    set(cuda_problem "Recording needs Linux on x86-64." PARENT_SCOPE)
    return()
  endif()

  set(roots $ENV{CUDA_HOME} $ENV{CUDA_PATH})
  find_program(GAIA_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ${roots} PATHS /usr/local/cuda
    PATH_SUFFIXES bin)
  if(GAIA_NVCC)
    file(REAL_PATH "${GAIA_NVCC}" nvcc)
    cmake_path(GET nvcc PARENT_PATH nvcc_folder)
    cmake_path(GET nvcc_folder PARENT_PATH toolkit)
    list(APPEND roots "${toolkit}")
  endif()
  list(APPEND roots /usr/local/cuda)
  if(SKBUILD)
    # pip has fetched the headers, so that its build is the same with any toolkit or none.
    list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia OUTPUT_VARIABLE wheels)
    list(PREPEND roots ${wheels})
  endif()
  if(CUDAToolkit_ROOT)
    set(roots "${CUDAToolkit_ROOT}")
  endif()
  list(REMOVE_DUPLICATES roots)

  set(problems "Recording needs the headers of CUDA 12.4 or later, with CUPTI's and NVTX's.")
  foreach(root IN LISTS roots)
    look_for_cuda_headers("${root}")
    if(NOT problem)
      message(STATUS "CUDA headers: ${root}")
      add_library(gaia_cuda_headers INTERFACE)
      target_include_directories(gaia_cuda_headers SYSTEM INTERFACE ${folders})
      set(GAIA_HAVE_CUDA ON PARENT_SCOPE)
      set(GAIA_CUDA_VERSION ${version} PARENT_SCOPE)
      return()
    endif()
    string(APPEND problems "\n  ${problem}")
  endforeach()
  set(cuda_problem "${problems}" PARENT_SCOPE)
endfunction()

set(GAIA_HAVE_CUDA OFF)
if(GAIA_WITH_CUDA)
  find_cuda_headers()
endif()

if(GAIA_WITH_CUDA AND NOT GAIA_HAVE_CUDA)
  # pip hides a build's output unless it fails.
  if(SKBUILD OR CUDAToolkit_ROOT)
    message(FATAL_ERROR "${cuda_problem}\n"
      "Set CUDAToolkit_ROOT to a toolkit, or GAIA_WITH_CUDA=OFF for a tool that only analyzes saved "
      "traces. With pip:\n  CMAKE_ARGS=-DGAIA_WITH_CUDA=OFF pip install .\n")
  endif()
  message(STATUS "Building the analyzer alone. ${cuda_problem}")
endif()
