# What find_package(ctpipe) gives: the library ctpipe::ctpipe, the program ctpipe::program, and
# ctpipe_add_validation.

include(${CMAKE_CURRENT_LIST_DIR}/ctpipeTargets.cmake)

# Adds a test that runs a config and compares its output with a folder of reference results.
# docs/validation.md describes the arguments.
function(ctpipe_add_validation)
  cmake_parse_arguments(PARSE_ARGV 0 given ""
    "NAME;CONFIG;REFERENCE;ATOL;RTOL;MIN_DICE" "RUN_ARGUMENTS")
  if(DEFINED given_UNPARSED_ARGUMENTS OR DEFINED given_KEYWORDS_MISSING_VALUES OR
     NOT DEFINED given_NAME OR NOT DEFINED given_CONFIG OR NOT DEFINED given_REFERENCE)
    message(FATAL_ERROR "Usage: ctpipe_add_validation(NAME name CONFIG file REFERENCE folder "
      "[ATOL x] [RTOL x] [MIN_DICE x] [RUN_ARGUMENTS argument...])")
  endif()

  # Each run of the test removes this folder, so no name may lead out of it.
  set(folder_name "${given_NAME}")
  if(NOT folder_name MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.-]*$")
    string(MD5 folder_name "${given_NAME}")
  endif()
  set(output "${CMAKE_CURRENT_BINARY_DIR}/ctpipe_validation/${folder_name}")

  set(tolerances "")
  foreach(key IN ITEMS ATOL RTOL MIN_DICE)
    if(DEFINED given_${key})
      string(TOLOWER ${key} flag)
      string(REPLACE _ - flag ${flag})
      list(APPEND tolerances "--${flag}=${given_${key}}")
    endif()
  endforeach()

  add_test(NAME "${given_NAME}"
    COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:ctpipe::program>"
      "-DCONFIG=${given_CONFIG}" "-DREFERENCE=${given_REFERENCE}" "-DOUTPUT=${output}"
      "-DRUN_ARGUMENTS=${given_RUN_ARGUMENTS}" "-DTOLERANCES=${tolerances}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ctpipeValidate.cmake"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()
