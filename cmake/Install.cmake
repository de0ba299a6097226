# A relocatable tree that needs nothing from its host but glibc, the driver and CUPTI.
#
#   bin/gaia-trace
#   lib/gaia-trace/           the shim, and the libraries that it loads into the traced program
#   lib/gaia-trace/harness/   the Python side of `gate`
#   lib/gaia-trace/runtime/   the libraries of bin/gaia-trace

set_target_properties(gaia-trace PROPERTIES INSTALL_RPATH "$ORIGIN/../${GAIA_PRIVATE_DIR}/runtime")
# DT_RPATH, unlike DT_RUNPATH, also serves the bundled libraries' own dependencies.
target_link_options(gaia-trace PRIVATE LINKER:--disable-new-dtags)

install(TARGETS gaia-trace RUNTIME_DEPENDENCY_SET runtime RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET runtime
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so"
  LIBRARY DESTINATION ${GAIA_PRIVATE_DIR}/runtime)

install(DIRECTORY harness DESTINATION ${GAIA_PRIVATE_DIR} PATTERN __pycache__ EXCLUDE)

if(GAIA_HAVE_CUDA)
  install(TARGETS gaia-trace-shim LIBRARY DESTINATION ${GAIA_PRIVATE_DIR})
  foreach(library ${GAIA_LIBUNWIND} ${GAIA_LIBLZMA})
    file(REAL_PATH ${library} target)
    cmake_path(GET library FILENAME name)
    install(FILES ${target} DESTINATION ${GAIA_PRIVATE_DIR} RENAME ${name})
  endforeach()
endif()
