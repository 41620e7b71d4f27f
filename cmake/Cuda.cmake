# Turns the CUDA back end on where there is a compiler for it, and sets CTPIPE_HAVE_CUDA.

set(CTPIPE_HAVE_CUDA OFF)
if(CTPIPE_CUDA)
  find_program(CTPIPE_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX} AND CTPIPE_NVCC)
    set(CMAKE_CUDA_COMPILER ${CTPIPE_NVCC})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT CTPIPE_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without CUDA")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(choose_architectures ON)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 11.8 REQUIRED)
set(CTPIPE_HAVE_CUDA ON)

if(choose_architectures)
  # Machine code serves later cards of its major version (8.0 runs on 8.6 and 8.9); PTX serves
  # the cards to come.
  set(architectures 75-real 80-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND architectures 100-real 120-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures" FORCE)
endif()

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(cuda_flags --fmad=false --extended-lambda -Xfatbin=-compress-all
  -Xcompiler=-ffp-contract=off,-Wall)
if(CTPIPE_WERROR)
  list(APPEND cuda_flags -Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
target_link_libraries(ctpipe_dependencies INTERFACE CUDA::cudart_static)
