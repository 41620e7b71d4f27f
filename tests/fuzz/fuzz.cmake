# Each fuzz_<name>.c is a libFuzzer target with CTPIPE_FUZZ, and otherwise a test of its seeds.

option(CTPIPE_FUZZ "Build the fuzz targets with libFuzzer (needs clang)" OFF)

add_library(fuzz_harness OBJECT fuzz/harness.c fuzz/read_scan.c)
target_link_libraries(fuzz_harness PUBLIC test_support)
target_compile_definitions(fuzz_harness PRIVATE FUZZ_WITH_LIBFUZZER=$<BOOL:${CTPIPE_FUZZ}>)

if(CTPIPE_FUZZ)
  if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "CTPIPE_FUZZ needs clang: add -DCMAKE_C_COMPILER=clang")
  endif()
  target_compile_options(ctpipe_objects PRIVATE $<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
  target_link_options(fuzz_harness PUBLIC -fsanitize=fuzzer)
  # No reader runs the kernels, and instrumenting them would take most of the build's time.
  file(GLOB_RECURSE kernel_sources ${PROJECT_SOURCE_DIR}/kernels/*.c
    ${PROJECT_SOURCE_DIR}/gzip/deflate/*.c)
  set_source_files_properties(${kernel_sources} TARGET_DIRECTORY ctpipe_objects
    PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
endif()

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM target)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_harness)
  if(NOT CTPIPE_FUZZ)
    ctpipe_add_test(${target} cpu ${target})
  endif()
endforeach()

# These decoders belong to a DICOM helper, so the library does not have them.
target_sources(fuzz_dicom_codecs PRIVATE ${CTPIPE_CODEC_SOURCES})
if(CTPIPE_FUZZ)
  target_compile_options(fuzz_dicom_codecs PRIVATE -fsanitize=fuzzer-no-link)
endif()
