# The tests write their DICOM files themselves, and have GDCM compress them.

if(CTPIPE_HAVE_DICOM)
  add_executable(dicom_compress ${CMAKE_CURRENT_LIST_DIR}/compress.cpp)
  target_link_libraries(dicom_compress PRIVATE ctpipe_gdcm)
  add_dependencies(test_dicom_reading dicom_compress)
  target_compile_definitions(test_dicom_reading PRIVATE
    TEST_COMPRESS="$<TARGET_FILE:dicom_compress>")
  add_executable(dicom_decode_both_ways ${CMAKE_CURRENT_LIST_DIR}/decode_both_ways.cpp)
  target_link_libraries(dicom_decode_both_ways PRIVATE ctpipe_dicom_parts)
  add_dependencies(test_dicom_codecs dicom_compress dicom_decode_both_ways)
  target_compile_definitions(test_dicom_codecs PRIVATE
    TEST_COMPRESS="$<TARGET_FILE:dicom_compress>"
    TEST_BOTH_WAYS="$<TARGET_FILE:dicom_decode_both_ways>")
else()
  target_compile_definitions(test_dicom_codecs PRIVATE TEST_COMPRESS="" TEST_BOTH_WAYS="")
  target_compile_definitions(test_dicom_reading PRIVATE TEST_COMPRESS="")
endif()
