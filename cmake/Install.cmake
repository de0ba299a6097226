# A relocatable tree that needs nothing from its host but glibc, the driver and CUPTI. It holds no
# links, as a wheel cannot.
#
#   bin/gaia-trace
#   lib/gaia-trace/             the shim, the libraries that it loads, and `doctor`'s self-test
#   lib/gaia-trace/harness/     the Python side of `gate`
#   lib/gaia-trace/gaia_trace/  the Python package, for its relay to Ray
#   lib/gaia-trace/runtime/     the libraries of bin/gaia-trace
#   lib/gaia-trace/licenses/    our licence, and those of all these libraries

set_target_properties(gaia-trace PROPERTIES INSTALL_RPATH "$ORIGIN/../${GAIA_PRIVATE_DIR}/runtime")
# DT_RPATH, unlike DT_RUNPATH, also serves the bundled libraries' own dependencies.
target_link_options(gaia-trace PRIVATE LINKER:--disable-new-dtags)

if(GAIA_PORTABLE_PREFIX)
  # Hidden, so that the bundled libraries keep to the shared libstdc++ that comes with them.
  target_link_options(gaia-trace PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  # The libraries to bundle are found by this. CMake takes the compiler's own folders for granted.
  set_target_properties(gaia-trace PROPERTIES BUILD_RPATH ${GAIA_PORTABLE_PREFIX}/lib)
  # Where they lie while the wheel is packed, which is how auditwheel sees it.
  set_property(TARGET gaia-trace APPEND PROPERTY
    INSTALL_RPATH "$ORIGIN/../data/${GAIA_PRIVATE_DIR}/runtime")
endif()

if(SKBUILD)
  # The command is the program itself. A Python script in front of it would cost an interpreter's
  # start, and pass on the signals that Python ignores and the locale that it sets.
  set(program_folder "${SKBUILD_SCRIPTS_DIR}")
  set(private_folder "${SKBUILD_DATA_DIR}/${GAIA_PRIVATE_DIR}")
else()
  set(program_folder bin)
  set(private_folder ${GAIA_PRIVATE_DIR})
endif()

install(TARGETS gaia-trace RUNTIME DESTINATION "${program_folder}")
install(DIRECTORY harness python/gaia_trace DESTINATION "${private_folder}"
  PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE NOTICE DESTINATION "${private_folder}/licenses")

set(shim_libraries)
set(header_only_packages libcli11-dev libprotozero-dev nlohmann-json3-dev)
if(GAIA_HAVE_CUDA)
  install(TARGETS gaia-trace-shim self-test DESTINATION "${private_folder}")
  set(shim_libraries ${GAIA_LIBUNWIND} ${GAIA_LIBLZMA})
  list(APPEND header_only_packages libxxhash-dev)
endif()

set(notices BundleNotices)
if(GAIA_PORTABLE_PREFIX)
  set(notices BundleCondaNotices)
endif()
install(CODE "
  set(program [[$<TARGET_FILE:gaia-trace>]])
  set(private_folder [[${private_folder}]])
  set(shim_libraries [[${shim_libraries}]])
  set(header_only_packages [[${header_only_packages}]])
  set(conda_prefix [[${GAIA_PORTABLE_PREFIX}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/BundleLibraries.cmake]])
  include([[${CMAKE_CURRENT_LIST_DIR}/${notices}.cmake]])")
