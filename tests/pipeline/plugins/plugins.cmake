# The test plugins, the examples, and the checks on the public headers and symbols.

set(plugin_folder ${PROJECT_BINARY_DIR}/tests/plugins)

# add_test_plugin(name source [definition...])
function(add_test_plugin name source)
  add_library(plugin_${name} MODULE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${source})
  target_link_libraries(plugin_${name} PRIVATE ctpipe::ctpipe)
  target_compile_definitions(plugin_${name} PRIVATE ${ARGN})
  set_target_properties(plugin_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${plugin_folder})
  add_dependencies(test_plugin_loading plugin_${name})
  add_dependencies(test_plugin_runs plugin_${name})
  add_dependencies(test_plugin_tools plugin_${name})
endfunction()

add_test_plugin(sample sample_plugin.c SHIFT=100)
add_test_plugin(sample_changed sample_plugin.c SHIFT=200)
add_test_plugin(tools tools_plugin.c)
add_test_plugin(no_symbol faulty_plugin.c NO_SYMBOL)
add_test_plugin(other_abi faulty_plugin.c OTHER_ABI)
add_test_plugin(rebuilt faulty_plugin.c REBUILT)
add_test_plugin(unresolved faulty_plugin.c UNRESOLVED)
add_test_plugin(clash faulty_plugin.c)
foreach(test test_plugin_loading test_plugin_runs test_plugin_tools)
  target_compile_definitions(${test} PRIVATE TEST_PLUGINS="${plugin_folder}")
endforeach()

set(UNSHARP_CUDA ${CTPIPE_HAVE_CUDA})
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/plugin ${PROJECT_BINARY_DIR}/examples/plugin)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/embed ${PROJECT_BINARY_DIR}/examples/embed)
add_dependencies(test_examples unsharp embed)
target_compile_definitions(test_examples PRIVATE
  TEST_UNSHARP="$<TARGET_FILE:unsharp>" TEST_EMBED="$<TARGET_FILE:embed>")
