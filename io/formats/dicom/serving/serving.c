#include "io/formats/dicom/serving/serving.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* A zero byte follows what it gives. */
static char *receive(int64_t size) {
    char *bytes = calloc((size_t)size + 1, 1);
    if (!bytes || fread(bytes, 1, (size_t)size, stdin) != (size_t)size)
        _exit(1);
    return bytes;
}

int ct_dicom_serve(ct_dicom_server *server) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)signal(SIGXFSZ, SIG_IGN); /* `ulimit -f` holds for files in memory too */
    /* Each slice's buffers would otherwise go back to the system, and come again as fresh pages. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    for (ct_dicom_request request; fread(&request, sizeof request, 1, stdin) == 1;) {
        if (request.protocol != CT_DICOM_PROTOCOL || request.kind >= CT_DICOM_REQUEST_COUNT)
            return CT_DICOM_EXIT_MISMATCH;
        char *path = receive(request.path_bytes);
        char *argument = receive(request.argument_bytes);
        server(&request, path, argument);
        free(path);
        free(argument);
    }
    return 0;
}

static void send_all(const void *bytes, size_t size) {
    for (size_t sent = 0; sent < size;) {
        ssize_t count = write(STDIN_FILENO, (const char *)bytes + sent, size - sent);
        if (count <= 0)
            _exit(1);
        sent += (size_t)count;
    }
}

void ct_dicom_send_reply(const ct_dicom_reply *reply, const void *payload) {
    send_all(reply, sizeof *reply);
    send_all(payload, (size_t)reply->payload_bytes);
}

/* The mapping stays from request to request, and so do its pages. */
void *ct_dicom_pixel_room(size_t size) {
    static void *mapped;
    static size_t mapped_size;
    if (size <= mapped_size)
        return mapped;
    if (ftruncate(CT_DICOM_PIXEL_FILE, (off_t)size) != 0)
        return NULL;
    void *larger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, CT_DICOM_PIXEL_FILE, 0);
    if (larger == MAP_FAILED)
        return NULL;
    if (mapped)
        munmap(mapped, mapped_size);
    mapped_size = size;
    return mapped = larger;
}
