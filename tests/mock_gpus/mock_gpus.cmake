# These tests have their own copy of the library's CUDA host code, compiled for the stand-in runtime.

file(GLOB cuda_host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/exec/cuda/*.c)
add_library(mock_cuda_host OBJECT ${cuda_host_sources})
target_include_directories(mock_cuda_host BEFORE PRIVATE mock_gpus)
target_compile_definitions(mock_cuda_host PRIVATE
  access=mock_access dlopen=mock_dlopen dlsym=mock_dlsym)
target_link_libraries(mock_cuda_host PRIVATE ctpipe_internal)

add_library(mock_gpus OBJECT mock_gpus/kernels.c mock_gpus/runtime.c)
target_link_libraries(mock_gpus PRIVATE test_support)

foreach(program test_batch_mock_gpus test_guest_mock_gpus)
  target_link_libraries(${program} PRIVATE mock_gpus mock_cuda_host)
endforeach()
