# cmake -S . -B build && cmake --build build && ctpipe stages unsharp --plugin build/unsharp.so
cmake_minimum_required(VERSION 3.22)
project(unsharp LANGUAGES C)
option(UNSHARP_CUDA "Add the CUDA kernel if a CUDA compiler is found" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(NOT TARGET ctpipe::ctpipe)
  find_package(ctpipe REQUIRED)
endif()

add_library(unsharp MODULE unsharp.c)
set_target_properties(unsharp PROPERTIES PREFIX "")
target_link_libraries(unsharp PRIVATE ctpipe::ctpipe)
# A fused multiply-add rounds once instead of twice, so the CPU and the GPU would differ.
target_compile_options(unsharp PRIVATE $<$<COMPILE_LANGUAGE:C>:-ffp-contract=off>)

if(UNSHARP_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(UNSHARP_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set_target_properties(unsharp PROPERTIES CUDA_ARCHITECTURES 75) # and later cards, by PTX
  endif()
  target_sources(unsharp PRIVATE unsharp.cu)
  target_compile_definitions(unsharp PRIVATE UNSHARP_CUDA)
  target_compile_options(unsharp PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
endif()
