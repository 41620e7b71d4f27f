# Each test_<name>.c is a cmocka program and each test_<name>.sh a script that drives the program.
# One that mentions test_devices runs twice, as <name> and as <name>.cuda. Exit status 77 means
# skipped: no GPU, no CTPIPE_TEST_DATA, or a skip() and no failure (see support/exit_status.c).

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(ctpipe_internal SHARED)
target_link_libraries(ctpipe_internal PUBLIC ctpipe_objects)
set_target_properties(ctpipe_internal PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC ctpipe_internal PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC
  TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  TEST_PROGRAM="$<TARGET_FILE:ctpipe_program>")

function(ctpipe_add_test name device)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(environment
    CTPIPE_TEST_DEVICE=${device}
    CTPIPE=$<TARGET_FILE:ctpipe_program>
    CTPIPE_SOURCE_DIR=${PROJECT_SOURCE_DIR}
    CTPIPE_BUILD_DIR=${PROJECT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS ${device} ENVIRONMENT "${environment}")
endfunction()

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS test_*.c test_*.sh)
foreach(file IN LISTS test_files)
  cmake_path(GET file STEM stem)
  string(REGEX REPLACE "^test_" "" name ${stem})
  if(file MATCHES "\\.c$")
    add_executable(${stem} ${file})
    target_link_libraries(${stem} PRIVATE test_support)
    target_link_options(${stem} PRIVATE
      LINKER:--wrap=main,--wrap=_skip,--wrap=_cmocka_run_group_tests)
    add_dependencies(${stem} ctpipe_program)
    set(command ${stem})
  else()
    set(command bash ${file})
  endif()
  ctpipe_add_test(${name} cpu ${command})
  file(STRINGS ${file} on_both_devices REGEX "test_devices")
  if(on_both_devices)
    ctpipe_add_test(${name}.cuda cuda ${command})
  endif()
endforeach()

# Tests that need more than that bring a .cmake file in their folder.
file(GLOB_RECURSE test_modules CONFIGURE_DEPENDS *.cmake)
foreach(module IN LISTS test_modules)
  include(${module})
endforeach()
