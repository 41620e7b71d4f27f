# The system libraries, gathered in the target ctpipe_dependencies.

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET yaml-0.1 jansson libxxhash spng)

# Debian's NIFTI package file is a fatal error even with QUIET.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)

# libcsv has no package file.
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(ctpipe_dependencies INTERFACE)
target_include_directories(ctpipe_dependencies SYSTEM INTERFACE
  ${NIFTI_INCLUDE_DIR} ${CSV_INCLUDE_DIR})
target_link_libraries(ctpipe_dependencies INTERFACE
  PkgConfig::LIBRARIES ${NIFTI_LIBRARY} ${CSV_LIBRARY} ZLIB::ZLIB Threads::Threads
  ${CMAKE_DL_LIBS} m)

if(CTPIPE_ISAL)
  pkg_check_modules(ISAL IMPORTED_TARGET libisal)
else()
  set(ISAL_FOUND OFF)
endif()
if(ISAL_FOUND)
  target_link_libraries(ctpipe_dependencies INTERFACE PkgConfig::ISAL)
else()
  message(STATUS "Building without ISA-L: gzip will use zlib, which is several times slower")
endif()
