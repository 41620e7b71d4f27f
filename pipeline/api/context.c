#include "pipeline/api/context.h"

#include "core/base/system.h"

#include <stdlib.h>
#include <string.h>

const char *ctpipe_version(void) {
    return CT_VERSION;
}

const char *ctpipe_features(void) {
    return "cpu"
#if CT_HAVE_CUDA
           " cuda"
#endif
#if CT_HAVE_ISAL
           " isa-l"
#endif
#if CT_HAVE_DICOM
           " dicom"
#endif
        ;
}

int ctpipe_usable_cores(void) {
    return ct_usable_cores();
}

size_t ctpipe_usable_memory(void) {
    return ct_usable_memory();
}

void ctpipe_text_free(char *text) {
    ct_free(text);
}

static ctpipe_status choose_simd(ct_simd *simd, ctpipe_error *error) {
    static const char *const names[CT_SIMD_COUNT] = {"plain", "avx2", "avx512"};
    const char *wanted = getenv("CTPIPE_SIMD");
    *simd = ct_simd_best();
    if (!wanted || !*wanted)
        return CTPIPE_OK;
    for (ct_simd named = CT_SIMD_PLAIN; named < CT_SIMD_COUNT; named++) {
        if (strcmp(wanted, names[named]) == 0) {
            *simd = CT_MIN(*simd, named);
            return CTPIPE_OK;
        }
    }
    return ct_fail(error, CTPIPE_ERROR_USAGE, "CTPIPE_SIMD is plain, avx2 or avx512, not '%s'",
                   wanted);
}

ctpipe_status ctpipe_context_new(ctpipe_context **context, ctpipe_error *error) {
    ctpipe_context *made = ct_alloc(1, sizeof *made, error);
    *context = NULL;
    if (!made)
        return CTPIPE_ERROR_MEMORY;
    made->options.device_index = -1;
    pthread_mutex_init(&made->progress_lock, NULL);
    made->store = ct_store_new(error);
    ctpipe_status status = made->store ? choose_simd(&made->simd, error) : CTPIPE_ERROR_MEMORY;
    if (status == CTPIPE_OK)
        status = ct_registry_init(&made->registry, error);
    if (status == CTPIPE_OK)
        *context = made;
    else
        ctpipe_context_free(made);
    return status;
}

void ctpipe_context_free(ctpipe_context *context) {
    if (!context)
        return;
    ct_stream_free(context->stream);
    ct_pool_free(context->pool);
    ct_store_close(context->store);
    ct_registry_free(&context->registry);
    pthread_mutex_destroy(&context->progress_lock);
    ct_arena_free(&context->arena);
    ct_free(context);
}

ctpipe_status ctpipe_context_load_plugin(ctpipe_context *context, const char *path,
                                         ctpipe_error *error) {
    return ct_registry_load(&context->registry, path, error);
}

void ctpipe_context_on_progress(ctpipe_context *context,
                                void (*progress)(void *user, const ctpipe_event *event),
                                void *user) {
    context->progress = progress;
    context->progress_user = user;
}

void ctpipe_context_on_cancel(ctpipe_context *context, bool (*cancelled)(void *user), void *user) {
    context->cancel = (ct_cancel){cancelled, user};
}

ctpipe_status ct_context_exec(ctpipe_context *context, ct_exec *exec, ctpipe_error *error) {
    int threads = context->options.threads;
    if (context->pool && ct_pool_is_inherited(context->pool)) {
        /* One of the parent's threads may have been reporting progress at the fork. */
        pthread_mutex_init(&context->progress_lock, NULL);
        ct_pool_free(context->pool);
        context->pool = NULL;
    }
    if (context->pool && threads > 0 && threads != ct_pool_width(context->pool)) {
        ct_pool_free(context->pool);
        context->pool = NULL;
    }
    if (!context->pool)
        CT_TRY(ct_pool_new(threads > 0 ? threads : ct_usable_cores(), &context->pool, error));
    ct_store_begin_call(context->store, context->options.memory);
    *exec = (ct_exec){.pool = context->pool,
                      .simd = context->simd,
                      .host = ct_store_allocator(context->store),
                      .cancel = context->cancel,
                      .error = error};
    return CTPIPE_OK;
}

static ctpipe_status start_stream(int device, ct_stream **stream, ctpipe_error *error) {
    int count;
    size_t free_bytes;
    CT_TRY(ct_device_count(&count, error));
    if (device >= count)
        return ct_fail(error, CTPIPE_ERROR_DEVICE, "there is no cuda:%d; %d %s visible", device,
                       count, count == 1 ? "device is" : "devices are");
    CT_TRY(ct_device_start(device, &free_bytes, error));
    return ct_stream_new(device, stream, error);
}

ctpipe_status ct_context_use_device(ctpipe_context *context, int device, ct_exec *exec) {
    if (context->stream && ct_stream_device(context->stream) != device) {
        ct_stream_free(context->stream);
        context->stream = NULL;
    }
    CT_TRY(context->stream ? ct_stream_bind(context->stream, exec->error)
                           : start_stream(device, &context->stream, exec->error));
    exec->stream = context->stream;
    exec->device = ct_stream_allocator(context->stream);
    return CTPIPE_OK;
}

void ct_context_emit(ctpipe_context *context, const ctpipe_event *event) {
    if (!context->progress)
        return;
    pthread_mutex_lock(&context->progress_lock);
    context->progress(context->progress_user, event);
    pthread_mutex_unlock(&context->progress_lock);
}

void ct_context_emit_warnings(ctpipe_context *context, const char *case_name,
                              const ct_warnings *warnings) {
    for (size_t i = 0; i < warnings->count; i++)
        ct_context_emit(context, &(ctpipe_event){.kind = CTPIPE_EVENT_WARNING,
                                                 .name = case_name,
                                                 .code = warnings->items[i].code,
                                                 .message = warnings->items[i].message});
}
