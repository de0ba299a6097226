file(GLOB parts CONFIGURE_DEPENDS checks/*.cpp gate/*.cpp timeline/*.cpp verify/*.cpp)
add_library(gaia_analysis STATIC
  activity_match.cpp benchmarks.cpp claims.cpp selection.cpp survey.cpp unread_events.cpp
  clock_windows.cpp code_roles.cpp compare.cpp diagram.cpp evidence_gaps.cpp
  find_windows.cpp foreign_work.cpp graphs.cpp helper_threads.cpp judge.cpp lane_maps.cpp model_builder.cpp
  order.cpp process_builder.cpp rules.cpp statistics.cpp stream_order.cpp summary.cpp symbols.cpp task_table.cpp
  value_waits.cpp windows.cpp wording.cpp ${parts})
target_link_libraries(gaia_analysis PUBLIC gaia_options gaia_sanitizers fmt::fmt)
