# Each folder here is a release. Its program and plugin see that release's headers alone.

# abidiff reads the types of the public functions, all of which are defined below pipeline/.
file(GLOB_RECURSE public_sources ${PROJECT_SOURCE_DIR}/pipeline/*.c)
set_source_files_properties(${public_sources} TARGET_DIRECTORY ctpipe_objects
  PROPERTIES COMPILE_OPTIONS -g)

file(GLOB programs CONFIGURE_DEPENDS compatibility/*/program.c)
foreach(program IN LISTS programs)
  cmake_path(GET program PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)
  add_executable(program_${release} ${program})
  add_library(plugin_${release} MODULE ${folder}/plugin.c)
  add_library(recompiled_plugin_${release} MODULE ${folder}/plugin.c)
  target_include_directories(program_${release} BEFORE PRIVATE ${folder}/include)
  target_include_directories(plugin_${release} BEFORE PRIVATE ${folder}/include)
  target_compile_options(recompiled_plugin_${release} PRIVATE -g -Wno-missing-field-initializers)
  target_compile_options(plugin_${release} PRIVATE -Wno-missing-field-initializers)
  set(built ${PROJECT_BINARY_DIR}/tests/compatibility/${release})
  foreach(name program plugin recompiled_plugin)
    target_link_libraries(${name}_${release} PRIVATE ctpipe::ctpipe)
    set_target_properties(${name}_${release} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
      RUNTIME_OUTPUT_DIRECTORY ${built} LIBRARY_OUTPUT_DIRECTORY ${built})
  endforeach()
endforeach()

add_dependencies(test_channels plugin_0.1.0)
target_compile_definitions(test_channels PRIVATE TEST_RELEASED_PLUGIN="$<TARGET_FILE:plugin_0.1.0>")
