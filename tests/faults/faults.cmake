# These tests have their own copies of the library's code, whose calls to the system they intercept.

set(intercepted malloc calloc realloc posix_memalign mmap mremap free munmap pthread_create
  open openat read pread pwrite fsync close mkdir mkdirat rename renameat unlinkat)
list(TRANSFORM intercepted PREPEND LINKER:--wrap=)
target_sources(test_faults PRIVATE faults/inject.c $<TARGET_OBJECTS:ctpipe_objects>)
target_link_options(test_faults PRIVATE ${intercepted})
set_tests_properties(faults PROPERTIES TIMEOUT 3600) # for CTPIPE_TEST_SLOW under sanitizers

target_sources(test_early_sync PRIVATE $<TARGET_OBJECTS:ctpipe_objects>)
target_link_options(test_early_sync PRIVATE LINKER:--wrap=fdatasync)

target_sources(test_no_sync PRIVATE $<TARGET_OBJECTS:ctpipe_objects>)
target_link_options(test_no_sync PRIVATE LINKER:--wrap=fsync)
