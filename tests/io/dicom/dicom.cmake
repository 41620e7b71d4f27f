# The tests write their DICOM files themselves, and have GDCM compress them.

set(compress "")
if(CTPIPE_HAVE_DICOM)
  add_executable(dicom_compress ${CMAKE_CURRENT_LIST_DIR}/compress.cpp)
  target_link_libraries(dicom_compress PRIVATE ctpipe_gdcm)
  add_dependencies(test_dicom_reading dicom_compress)
  add_dependencies(test_dicom_codecs dicom_compress)
  set(compress $<TARGET_FILE:dicom_compress>)
endif()
target_compile_definitions(test_dicom_codecs PRIVATE TEST_COMPRESS="${compress}")
target_compile_definitions(test_dicom_reading PRIVATE TEST_COMPRESS="${compress}")
