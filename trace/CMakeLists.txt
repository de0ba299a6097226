add_library(gaia_trace_io STATIC log_reader.cpp trace_file.cpp)
target_link_libraries(gaia_trace_io PUBLIC gaia_options gaia_sanitizers PkgConfig::zstd)
