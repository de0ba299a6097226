# The page's files become string literals. The scripts share one scope, and main.js comes last.
function(read_page_files variable)
  set(all "")
  foreach(name IN LISTS ARGN)
    file(READ ${CMAKE_CURRENT_SOURCE_DIR}/${name} content)
    string(APPEND all "${content}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

read_page_files(PAGE_MARKUP page.html)
read_page_files(PAGE_STYLE page.css)
read_page_files(PAGE_SCRIPT dom.js data.js wording.js stacks.js report.js scene.js timeline_picture.js
  timeline.js chart.js explorer.js main.js)
configure_file(assets.cpp.in assets.cpp @ONLY)

add_library(gaia_cli_render_page STATIC ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
target_link_libraries(gaia_cli_render_page PUBLIC gaia_options)
