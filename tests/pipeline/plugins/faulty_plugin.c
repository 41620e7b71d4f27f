/* Shared objects that must be refused. Without a definition, its second stage has a taken name. */
#include <ctpipe/stage.h>

ctpipe_status ctpipe_call_of_a_later_release(ctpipe_call *call);

static ctpipe_status run(ctpipe_call *call) {
#ifdef UNRESOLVED
    return ctpipe_call_of_a_later_release(call);
#else
    return CTPIPE_OK;
#endif
}

const ctpipe_stage faulty_stages[] = {{"harmless", "Do nothing", .run = run},
                                      {"max", "Do nothing", .run = run}};

#if defined(OTHER_ABI)
const ctpipe_plugin_descriptor ctpipe_plugin = {.abi_version = 99};
#elif defined(REBUILT) /* what becomes of the one above */
CTPIPE_PLUGIN(&faulty_stages[0]);
#elif !defined(NO_SYMBOL)
CTPIPE_PLUGIN(&faulty_stages[0], &faulty_stages[1]);
#endif
