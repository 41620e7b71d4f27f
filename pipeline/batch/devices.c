#include "pipeline/batch/devices.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "pipeline/batch/estimate.h"

void ct_devices_init(ct_devices *devices, int chosen_index, int wanted, int stream_limit) {
    *devices = (ct_devices){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER,
                            .chosen_index = chosen_index,
                            .wanted = CT_MAX(1, CT_MIN(wanted, CT_MAX_DEVICES)),
                            .stream_limit = CT_MIN(stream_limit, CT_MAX_STREAMS)};
    ct_set_error(&devices->loss, CTPIPE_ERROR_DEVICE, "no CUDA device is visible");
}

static void announce_and_unlock(ct_devices *devices) {
    pthread_cond_broadcast(&devices->changed);
    pthread_mutex_unlock(&devices->lock);
}

void ct_devices_destroy(ct_devices *devices) {
    pthread_mutex_lock(&devices->lock);
    devices->is_closing = true;
    pthread_mutex_unlock(&devices->lock);
    if (devices->has_starter)
        pthread_join(devices->starter, NULL);
    for (int i = 0; i < devices->count; i++)
        while (devices->gpus[i].idle_count > 0)
            ct_stream_free(devices->gpus[i].idle[--devices->gpus[i].idle_count]);
    ct_device_leave(); /* the caller was one of the jobs */
    pthread_cond_destroy(&devices->changed);
    pthread_mutex_destroy(&devices->lock);
}

/* ---- Starting ---- */

static ctpipe_status find_candidates(int chosen_index, int *first, int *end, ctpipe_error *error) {
    int visible = 0;
    CT_TRY(ct_device_count(&visible, error));
    if (chosen_index >= visible)
        return ct_fail(error, CTPIPE_ERROR_DEVICE, "there is no cuda:%d; %d %s visible",
                       chosen_index, visible, visible == 1 ? "device is" : "devices are");
    *first = CT_MAX(chosen_index, 0);
    *end = chosen_index < 0 ? visible : chosen_index + 1;
    return CTPIPE_OK;
}

/* With its first stream, which is thus made beside the reads as well. */
static ctpipe_status start_gpu(ct_gpu *gpu, ctpipe_error *error) {
    size_t free_bytes = 0;
    CT_TRY(ct_device_start(gpu->index, &free_bytes, error));
    CT_TRY(ct_stream_new(gpu->index, &gpu->idle[0], error));
    gpu->idle_count = 1;
    gpu->budget = ct_device_budget(free_bytes);
    return CTPIPE_OK;
}

static void *start_all(void *argument) {
    ct_devices *devices = argument;
    double began = ct_seconds();
    ctpipe_error error = {0};
    int first = 0, end = 0;
    bool failed = find_candidates(devices->chosen_index, &first, &end, &error) != CTPIPE_OK;
    for (int index = first; index < end; index++) {
        ct_gpu gpu = {.index = index};
        failed = start_gpu(&gpu, &error) != CTPIPE_OK;
        pthread_mutex_lock(&devices->lock);
        if (!failed && devices->count == 0)
            devices->start_seconds = ct_seconds() - began;
        if (!failed)
            devices->gpus[devices->count++] = gpu;
        if (devices->is_closing || devices->count == devices->wanted)
            end = index;
        announce_and_unlock(devices);
    }
    pthread_mutex_lock(&devices->lock);
    if (failed && devices->count == 0)
        devices->loss = error;
    devices->has_ended = true;
    announce_and_unlock(devices);
    return NULL;
}

void ct_devices_begin(ct_devices *devices) {
    pthread_mutex_lock(&devices->lock);
    bool falls_to_caller = false;
    if (!devices->has_begun) {
        devices->has_begun = true;
        devices->has_starter = pthread_create(&devices->starter, NULL, start_all, devices) == 0;
        falls_to_caller = !devices->has_starter;
    }
    pthread_mutex_unlock(&devices->lock);
    if (falls_to_caller)
        start_all(devices);
}

static bool is_pending(const ct_devices *devices) {
    return devices->count == 0 && !devices->has_ended;
}

static bool are_gone(const ct_devices *devices) {
    for (int i = 0; i < devices->count; i++)
        if (!devices->gpus[i].is_retired)
            return false;
    return devices->has_ended;
}

bool ct_devices_pending(ct_devices *devices) {
    pthread_mutex_lock(&devices->lock);
    bool answer = is_pending(devices);
    pthread_mutex_unlock(&devices->lock);
    return answer;
}

static ctpipe_status fail_gone(const ct_devices *devices, ctpipe_error *error) {
    return ct_fail(error, CTPIPE_ERROR_DEVICE, "%s", devices->loss.message);
}

ctpipe_status ct_devices_wait(ct_devices *devices, ctpipe_error *error) {
    ct_devices_begin(devices);
    pthread_mutex_lock(&devices->lock);
    while (is_pending(devices))
        pthread_cond_wait(&devices->changed, &devices->lock);
    ctpipe_status status = devices->count > 0 ? CTPIPE_OK : fail_gone(devices, error);
    pthread_mutex_unlock(&devices->lock);
    return status;
}

/* ---- Lending ---- */

static ct_gpu *least_busy_with_room(ct_devices *devices, size_t bytes) {
    ct_gpu *best = NULL;
    for (ct_gpu *gpu = devices->gpus; gpu < devices->gpus + devices->count; gpu++)
        if (!gpu->is_retired && gpu->lent < devices->stream_limit &&
            bytes <= gpu->budget - gpu->reserved && (!best || gpu->lent < best->lent))
            best = gpu;
    return best;
}

/* Fails if no waiting can help. */
static ctpipe_status check_prospects(const ct_devices *devices, size_t bytes, ctpipe_error *error) {
    if (are_gone(devices))
        return fail_gone(devices, error);
    size_t largest = 0;
    for (int i = 0; i < devices->count; i++)
        if (!devices->gpus[i].is_retired)
            largest = CT_MAX(largest, devices->gpus[i].budget);
    if (devices->has_ended && bytes > largest)
        return ct_fail(error, CTPIPE_ERROR_MEMORY,
                       "needs %s of GPU memory, and %s can be used; try --device auto or cpu",
                       ct_byte_size(bytes).text, ct_byte_size(largest).text);
    return CTPIPE_OK;
}

/* In turn, so that a large case is not starved. The caller holds the lock. */
static ctpipe_status wait_for_room(ct_devices *devices, size_t bytes, ct_gpu **gpu,
                                   ctpipe_error *error) {
    uint64_t ticket = devices->next_ticket++;
    while (devices->serving != ticket)
        pthread_cond_wait(&devices->changed, &devices->lock);
    ctpipe_status status;
    while ((status = check_prospects(devices, bytes, error)) == CTPIPE_OK &&
           !(*gpu = least_busy_with_room(devices, bytes)))
        pthread_cond_wait(&devices->changed, &devices->lock);
    devices->serving++;
    return status;
}

/* The caller holds the lock. */
static void book(ct_lease *lease) {
    ct_gpu *gpu = lease->gpu;
    if (!gpu)
        return;
    gpu->lent++;
    gpu->reserved += lease->bytes;
    if (gpu->idle_count > 0)
        lease->stream = gpu->idle[--gpu->idle_count];
}

static ctpipe_status ready_stream(ct_lease *lease, ctpipe_error *error) {
    return lease->stream ? ct_stream_bind(lease->stream, error)
                         : ct_stream_new(lease->gpu->index, &lease->stream, error);
}

ctpipe_status ct_devices_lend(ct_devices *devices, size_t bytes, ct_lease *lease,
                              ctpipe_error *error) {
    *lease = (ct_lease){.bytes = bytes};
    ct_devices_begin(devices);
    pthread_mutex_lock(&devices->lock);
    ctpipe_status status = wait_for_room(devices, bytes, &lease->gpu, error);
    book(lease);
    announce_and_unlock(devices);
    return lease->gpu ? ready_stream(lease, error) : status;
}

bool ct_devices_try_lend(ct_devices *devices, size_t bytes, bool waits, ct_lease *lease) {
    ctpipe_error error;
    *lease = (ct_lease){.bytes = bytes};
    pthread_mutex_lock(&devices->lock);
    if (waits)
        (void)wait_for_room(devices, bytes, &lease->gpu, &error);
    else if (devices->serving == devices->next_ticket)
        lease->gpu = least_busy_with_room(devices, bytes);
    book(lease);
    announce_and_unlock(devices);
    if (lease->gpu && ready_stream(lease, &error) != CTPIPE_OK)
        ct_devices_take_back(devices, lease, &error);
    return lease->gpu != NULL;
}

/* CUDA does not say which errors last, so the stream is asked once more. */
static bool failure_lasts(const ct_lease *lease, const ctpipe_error *failure) {
    if (!lease->stream)
        return failure->status == CTPIPE_ERROR_DEVICE;
    ctpipe_error again;
    return ct_stream_wait(lease->stream, &again) != CTPIPE_OK;
}

bool ct_devices_take_back(ct_devices *devices, ct_lease *lease, const ctpipe_error *failure) {
    ct_gpu *gpu = lease->gpu;
    if (!gpu)
        return false;
    bool lasts = failure && failure_lasts(lease, failure);
    if (failure && lease->stream)
        ct_stream_free(lease->stream);
    pthread_mutex_lock(&devices->lock);
    if (!failure)
        gpu->idle[gpu->idle_count++] = lease->stream;
    if (lasts && !gpu->is_retired) {
        gpu->is_retired = true;
        devices->loss = *failure;
    }
    gpu->lent--;
    gpu->reserved -= lease->bytes;
    bool is_retired = gpu->is_retired;
    announce_and_unlock(devices);
    *lease = (ct_lease){0};
    return is_retired;
}
