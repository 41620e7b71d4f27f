# The system libraries, gathered in the target ctpipe_dependencies. Those that are missing are named
# all at once, as Debian's packages.

set(missing "")
macro(ctpipe_need found package)
  if(NOT ${found})
    list(APPEND missing ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(ZLIB)
ctpipe_need(ZLIB_FOUND zlib1g-dev)
find_package(PkgConfig)
ctpipe_need(PKG_CONFIG_FOUND pkg-config)

add_library(ctpipe_dependencies INTERFACE)
set(modules yaml-0.1 jansson libxxhash spng)
set(module_packages libyaml-dev libjansson-dev libxxhash-dev libspng-dev)
foreach(module package IN ZIP_LISTS modules module_packages)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${module} IMPORTED_TARGET ${module})
  endif()
  ctpipe_need(${module}_FOUND ${package})
  target_link_libraries(ctpipe_dependencies INTERFACE PkgConfig::${module})
endforeach()

# Debian's NIFTI package file is a fatal error even with QUIET.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
ctpipe_need(NIFTI_LIBRARY libnifti2-dev)

# libcsv has no package file.
find_path(CSV_INCLUDE_DIR csv.h)
find_library(CSV_LIBRARY csv)
ctpipe_need(CSV_LIBRARY libcsv-dev)

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
ctpipe_need(DLPACK_INCLUDE_DIR libdlpack-dev)

set(ISAL_FOUND OFF)
if(CTPIPE_ISAL AND PKG_CONFIG_FOUND)
  pkg_check_modules(ISAL IMPORTED_TARGET libisal)
endif()

if(CTPIPE_DICOM)
  # Debian's GDCM package file complains of each tool and binding that is not installed.
  find_path(GDCM_INCLUDE_DIR gdcmImageReader.h PATH_SUFFIXES gdcm-3.2 gdcm-3.1 gdcm-3.0 gdcm)
  include(CheckLanguage)
  check_language(CXX)
endif()
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)

# pip hides a build's output, so it would not be noticed if an optional part were left out.
if(SKBUILD)
  ctpipe_need(Python_FOUND python3-dev)
  if(CTPIPE_ISAL)
    ctpipe_need(ISAL_FOUND libisal-dev)
  endif()
  if(CTPIPE_DICOM)
    ctpipe_need(GDCM_INCLUDE_DIR libgdcm-dev)
    ctpipe_need(CMAKE_CXX_COMPILER g++)
  endif()
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "ctpipe needs packages that are missing. On Debian and Ubuntu:\n"
    "  sudo apt-get install ${missing}")
endif()

target_include_directories(ctpipe_dependencies SYSTEM INTERFACE
  ${NIFTI_INCLUDE_DIR} ${CSV_INCLUDE_DIR} ${DLPACK_INCLUDE_DIR})
target_link_libraries(ctpipe_dependencies INTERFACE
  ${NIFTI_LIBRARY} ${CSV_LIBRARY} ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS} m)
if(ISAL_FOUND)
  target_link_libraries(ctpipe_dependencies INTERFACE PkgConfig::ISAL)
else()
  message(STATUS "Building without ISA-L: gzip will use zlib, which is several times slower")
endif()
