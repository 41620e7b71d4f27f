#include "io/file/reader.h"

#include <string.h>

/* The first read is small because most files are opened for their header alone. */
enum { FIRST_READ = 4096, BUFFER_SIZE = 256 * 1024, GZIP_SIGNATURE_SIZE = 3 };

/* Reads more of the file behind the unread bytes. */
static ctpipe_status refill(ct_reader *reader, size_t limit, ctpipe_error *error) {
    ct_span *unread = &reader->unread;
    memmove(reader->buffer, unread->bytes, unread->size);
    unread->bytes = reader->buffer;
    size_t wanted = limit - unread->size, got;
    CT_TRY(ct_infile_read(reader->file, reader->buffer + unread->size, wanted, &got, error));
    unread->size += got;
    reader->file_ended = got < wanted;
    return CTPIPE_OK;
}

static ctpipe_status have_unread(ct_reader *reader, size_t size, ctpipe_error *error) {
    if (reader->unread.size >= size || reader->file_ended)
        return CTPIPE_OK;
    return refill(reader, BUFFER_SIZE, error);
}

static void pass_over(ct_reader *reader, size_t size) {
    reader->unread.bytes += size;
    reader->unread.size -= size;
}

ctpipe_status ct_reader_open(const char *path, ct_reader *reader, ctpipe_error *error) {
    *reader = (ct_reader){0};
    CT_TRY(ct_infile_open(path, &reader->file, error));
    reader->facts = *ct_infile_facts(reader->file);
    reader->buffer = reader->unread.bytes = ct_resize(NULL, BUFFER_SIZE, 1, error);
    if (!reader->buffer)
        return CTPIPE_ERROR_MEMORY;
    return refill(reader, FIRST_READ, error);
}

void ct_reader_close(ct_reader *reader) {
    if (reader->file)
        ct_infile_close(reader->file);
    ct_inflater_free(reader->inflater);
    ct_free(reader->buffer);
    *reader = (ct_reader){0};
}

bool ct_reader_at_gzip(const ct_reader *reader) {
    return reader->unread.size >= GZIP_SIGNATURE_SIZE &&
           memcmp(reader->unread.bytes, "\x1f\x8b\x08", GZIP_SIGNATURE_SIZE) == 0;
}

ctpipe_status ct_reader_unpack(ct_reader *reader, ct_packing packing, ctpipe_error *error) {
    reader->packing = packing;
    if (packing == CT_PACKING_NONE)
        return CTPIPE_OK;
    CT_TRY(have_unread(reader, GZIP_SIGNATURE_SIZE, error));
    if (ct_reader_at_gzip(reader))
        reader->packing = CT_PACKING_GZIP;
    return ct_inflater_new(reader->packing, &reader->inflater, error);
}

static ctpipe_status read_plain(ct_reader *reader, uint8_t *bytes, size_t size, size_t *got,
                                ctpipe_error *error) {
    size_t buffered = CT_MIN(size, reader->unread.size), direct = 0;
    memcpy(bytes, reader->unread.bytes, buffered);
    pass_over(reader, buffered);
    if (buffered < size && !reader->file_ended) {
        CT_TRY(ct_infile_read(reader->file, bytes + buffered, size - buffered, &direct, error));
        reader->file_ended = buffered + direct < size;
    }
    *got = buffered + direct;
    return CTPIPE_OK;
}

/* Passes over the zeros that pad a member, and starts the next one if there is one. */
static ctpipe_status find_next_member(ct_reader *reader, ctpipe_error *error) {
    for (;;) {
        CT_TRY(have_unread(reader, GZIP_SIGNATURE_SIZE, error));
        if (reader->unread.size == 0)
            return CTPIPE_OK;
        if (reader->unread.bytes[0] != 0)
            break;
        pass_over(reader, 1);
    }
    if (reader->packing == CT_PACKING_GZIP && ct_reader_at_gzip(reader)) {
        ct_inflater_reset(reader->inflater);
        reader->member_ended = false;
    } else {
        reader->has_junk = true;
    }
    return CTPIPE_OK;
}

static ctpipe_status inflate_some(ct_reader *reader, ct_span *out, ctpipe_error *error) {
    size_t room = out->size;
    if (ct_inflate(reader->inflater, &reader->unread, out, &reader->member_ended, error) !=
        CTPIPE_OK)
        return ct_blame(error, "%s", reader->facts.path);
    if (reader->member_ended || out->size == 0)
        return CTPIPE_OK;
    if (!reader->file_ended)
        return have_unread(reader, 1, error);
    if (out->size < room)
        return CTPIPE_OK;
    return ct_fail_input(error, CT_CAUSE_CUT_SHORT,
                         "%s: the file is cut short: its compressed data breaks off before the end",
                         reader->facts.path);
}

ctpipe_status ct_reader_read(ct_reader *reader, void *bytes, size_t size, size_t *got,
                             ctpipe_error *error) {
    if (reader->packing == CT_PACKING_NONE)
        return read_plain(reader, bytes, size, got, error);
    ct_span out = {bytes, size};
    while (out.size > 0) {
        if (reader->member_ended)
            CT_TRY(find_next_member(reader, error));
        if (reader->member_ended)
            break;
        CT_TRY(inflate_some(reader, &out, error));
    }
    *got = size - out.size;
    return CTPIPE_OK;
}

ctpipe_status ct_reader_need(ct_reader *reader, void *bytes, size_t size, const char *part,
                             ctpipe_error *error) {
    size_t got;
    CT_TRY(ct_reader_read(reader, bytes, size, &got, error));
    if (got < size)
        return ct_fail_input(error, CT_CAUSE_CUT_SHORT, "%s: the file is cut short in its %s",
                             reader->facts.path, part);
    return CTPIPE_OK;
}

static bool read_packed(void *file, void *bytes, size_t size, size_t *got) {
    ctpipe_error ignored;
    return ct_infile_read(file, bytes, size, got, &ignored) == CTPIPE_OK;
}

static bool peek_packed(void *file, int64_t offset, void *bytes, size_t size) {
    return ct_infile_peek(file, offset, bytes, size);
}

ct_gzip_source ct_infile_as_gzip_source(ct_infile *file) {
    return (ct_gzip_source){ct_infile_size(file), read_packed, peek_packed, file};
}
