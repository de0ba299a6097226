add_executable(synthetic-trace synthetic_trace.cpp)
target_link_libraries(synthetic-trace PRIVATE gaia_trace)
