cmake_minimum_required(VERSION 3.22)
include(cmake/NeedCompiler.cmake)
project(ctpipe VERSION 0.2.0 DESCRIPTION "Fast CT preprocessing on CPU and GPU" LANGUAGES C)

option(CTPIPE_CUDA "Build the CUDA back end if a CUDA compiler is found" ON)
option(CTPIPE_ISAL "Use ISA-L for gzip if it is found" ON)
option(CTPIPE_DICOM "Read DICOM if GDCM is found" ON)
option(CTPIPE_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests and the kernel benchmark" ON)
set(CTPIPE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Embed.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
  core/*.c kernels/*.c gzip/*.c io/*.c pipeline/*.c)
# These belong to the helper programs.
list(FILTER library_sources EXCLUDE REGEX "/io/formats/dicom/(codecs|serving)/")
if(CTPIPE_HAVE_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS core/*.cu kernels/*.cu gzip/*.cu)
  list(FILTER library_sources EXCLUDE REGEX "/core/exec/device_none\\.c$")
else()
  list(FILTER library_sources EXCLUDE REGEX "/core/exec/cuda/")
endif()

# Compiled once, for the installed library and for the tests' copy that hides nothing.
add_library(ctpipe_objects OBJECT ${library_sources} ${cuda_sources})
target_include_directories(ctpipe_objects PUBLIC include ${PROJECT_SOURCE_DIR})
target_compile_definitions(ctpipe_objects PUBLIC
  _GNU_SOURCE
  CT_VERSION="${PROJECT_VERSION}"
  CT_HAVE_CUDA=$<BOOL:${CTPIPE_HAVE_CUDA}>
  CT_HAVE_ISAL=$<BOOL:${ISAL_FOUND}>)
target_link_libraries(ctpipe_objects PUBLIC ctpipe_dependencies)
file(GLOB page_files CONFIGURE_DEPENDS pipeline/results/report/page/*)
ctpipe_embed(ctpipe_objects ct_report ${page_files})
file(GLOB recipes CONFIGURE_DEPENDS configs/*.yaml)
ctpipe_embed(ctpipe_objects ct_recipe ${recipes})

add_library(ctpipe SHARED)
add_library(ctpipe::ctpipe ALIAS ctpipe)
target_link_libraries(ctpipe PRIVATE ctpipe_objects)
target_include_directories(ctpipe PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(ctpipe PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
set_target_properties(ctpipe PROPERTIES VERSION 1.1.0 SOVERSION 1)

file(GLOB program_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(ctpipe_program ${program_sources})
target_compile_definitions(ctpipe_program PRIVATE _GNU_SOURCE)
target_link_libraries(ctpipe_program PRIVATE ctpipe)
set_target_properties(ctpipe_program PROPERTIES OUTPUT_NAME ctpipe)

include(cmake/Dicom.cmake)
include(cmake/Install.cmake)
add_subdirectory(python)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  if(ISAL_FOUND)
    add_executable(bench_inflate bench/inflate.c)
    target_link_libraries(bench_inflate PRIVATE ctpipe_internal)
  endif()
  if(CTPIPE_HAVE_DICOM)
    add_executable(bench_dicom_decoders bench/dicom_decoders.cpp)
    target_link_libraries(bench_dicom_decoders PRIVATE ctpipe_dicom_parts ctpipe_codecs)
  endif()
  if(CTPIPE_HAVE_CUDA)
    add_executable(bench_kernels bench/kernels.c)
    target_link_libraries(bench_kernels PRIVATE ctpipe_internal)
  endif()
endif()
