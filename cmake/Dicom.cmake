# Builds the helper programs that read DICOM, and sets CTPIPE_HAVE_DICOM.
# Include it after the library and the program are defined.

file(GLOB CTPIPE_CODEC_SOURCES CONFIGURE_DEPENDS io/formats/dicom/codecs/*.c)
list(FILTER CTPIPE_CODEC_SOURCES EXCLUDE REGEX "/main\\.c$")

set(CTPIPE_HAVE_DICOM OFF)
if(CTPIPE_DICOM)
  find_library(GDCM_MSFF_LIBRARY gdcmMSFF)
  find_library(GDCM_DSED_LIBRARY gdcmDSED)
  find_library(GDCM_DICT_LIBRARY gdcmDICT)
  find_library(GDCM_COMMON_LIBRARY gdcmCommon)
  if(GDCM_INCLUDE_DIR AND GDCM_MSFF_LIBRARY AND GDCM_DSED_LIBRARY AND GDCM_COMMON_LIBRARY
      AND GDCM_DICT_LIBRARY AND CMAKE_CXX_COMPILER)
    set(CTPIPE_HAVE_DICOM ON)
  endif()
endif()
target_compile_definitions(ctpipe_objects PUBLIC CT_HAVE_DICOM=$<BOOL:${CTPIPE_HAVE_DICOM}>)
if(NOT CTPIPE_HAVE_DICOM)
  message(STATUS "Building without DICOM, which needs GDCM (libgdcm-dev) and a C++ compiler")
  return()
endif()

enable_language(CXX)
add_library(ctpipe_gdcm INTERFACE)
target_include_directories(ctpipe_gdcm SYSTEM INTERFACE ${GDCM_INCLUDE_DIR})
target_link_libraries(ctpipe_gdcm INTERFACE
  ${GDCM_MSFF_LIBRARY} ${GDCM_DSED_LIBRARY} ${GDCM_DICT_LIBRARY} ${GDCM_COMMON_LIBRARY})
target_compile_features(ctpipe_gdcm INTERFACE cxx_std_14)
target_compile_options(ctpipe_gdcm INTERFACE -Wall -Wextra $<$<BOOL:${CTPIPE_WERROR}>:-Werror>)

add_library(ctpipe_serving STATIC io/formats/dicom/serving/serving.c)
target_include_directories(ctpipe_serving PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(ctpipe_serving PUBLIC _GNU_SOURCE)
# ctpipe-dicom limits its own memory, which leaves no room for a sanitizer's.
target_compile_options(ctpipe_serving PUBLIC -fno-sanitize=all)
target_link_options(ctpipe_serving PUBLIC -fno-sanitize=all)
target_link_libraries(ctpipe_gdcm INTERFACE ctpipe_serving)

find_package(ZLIB REQUIRED)
file(GLOB helper_sources CONFIGURE_DEPENDS io/formats/dicom/helper/*.cpp)
list(FILTER helper_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(ctpipe_dicom_parts OBJECT ${helper_sources})
target_link_libraries(ctpipe_dicom_parts PUBLIC ctpipe_gdcm ZLIB::ZLIB)
add_executable(ctpipe-dicom io/formats/dicom/helper/main.cpp)
target_link_libraries(ctpipe-dicom PRIVATE ctpipe_dicom_parts)
set_target_properties(ctpipe-dicom PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

add_library(ctpipe_codecs OBJECT ${CTPIPE_CODEC_SOURCES})
target_link_libraries(ctpipe_codecs PUBLIC ctpipe_serving)
# Packing a few numbers into a vector to store them delays the next pixel, which reads them back.
set_source_files_properties(io/formats/dicom/codecs/jpeg_ls.c PROPERTIES
  COMPILE_OPTIONS -fno-tree-slp-vectorize)
add_executable(ctpipe-jpeg io/formats/dicom/codecs/main.c)
target_link_libraries(ctpipe-jpeg PRIVATE ctpipe_codecs)

add_dependencies(ctpipe ctpipe-dicom ctpipe-jpeg)
install(TARGETS ctpipe-dicom ctpipe-jpeg RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/ctpipe)
