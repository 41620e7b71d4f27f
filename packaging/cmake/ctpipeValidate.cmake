# The script that a test of ctpipe_add_validation runs.

get_filename_component(reference "${REFERENCE}" REALPATH)
get_filename_component(output "${OUTPUT}" REALPATH)
string(FIND "${reference}/" "${output}/" position)
if(position EQUAL 0)
  message(FATAL_ERROR "The reference ${REFERENCE} is the test's own output; copy it elsewhere")
endif()

# Results of an earlier run would be taken as up to date, or hide a file that is no longer written.
file(REMOVE_RECURSE "${OUTPUT}")

execute_process(COMMAND "${PROGRAM}" --version)
execute_process(COMMAND "${PROGRAM}" run "${CONFIG}" ${RUN_ARGUMENTS} --output "${OUTPUT}"
  RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The run of ${CONFIG} failed")
endif()

execute_process(COMMAND "${PROGRAM}" compare ${TOLERANCES} -- "${OUTPUT}" "${REFERENCE}"
  RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The results in ${OUTPUT} (A) do not match ${REFERENCE} (B)")
endif()
