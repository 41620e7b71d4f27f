# Tests that mean something only on a GPU. Elsewhere they show as skipped.

add_executable(stream_order real_gpu/stream_order.c)
target_link_libraries(stream_order PRIVATE test_support)
ctpipe_add_test(stream_order.cuda cuda stream_order)

ctpipe_add_test(beside_pytorch.cuda cuda sh -c "command -v python3 || exit 77 && exec python3 \"$@\""
  sh ${CMAKE_CURRENT_LIST_DIR}/beside_pytorch.py $<TARGET_FILE:ctpipe>)
