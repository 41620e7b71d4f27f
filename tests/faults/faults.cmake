# test_faults has its own copy of the library's code, whose calls to these functions it intercepts.

set(intercepted malloc calloc realloc posix_memalign mmap free munmap pthread_create
  open openat read pread pwrite fsync close mkdir mkdirat rename renameat unlinkat)
list(TRANSFORM intercepted PREPEND LINKER:--wrap=)
target_sources(test_faults PRIVATE faults/inject.c $<TARGET_OBJECTS:ctpipe_objects>)
target_link_options(test_faults PRIVATE ${intercepted})
set_tests_properties(faults PROPERTIES TIMEOUT 3600) # for CTPIPE_TEST_SLOW under sanitizers
