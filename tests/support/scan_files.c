#include "tests/support/scan_files.h"

#include <unistd.h>
#include <zlib.h>

static test_bytes new_bytes(size_t size) {
    return (test_bytes){test_memory(size + 1), size};
}

test_bytes test_bytes_of(const void *data, size_t size) {
    test_bytes bytes = new_bytes(size);
    if (data)
        memcpy(bytes.data, data, size);
    return bytes;
}

test_bytes test_text_bytes(const char *text) {
    return test_bytes_of(text, strlen(text));
}

test_bytes test_join(test_bytes first, test_bytes second) {
    test_bytes joined = new_bytes(first.size + second.size);
    if (first.size > 0)
        memcpy(joined.data, first.data, first.size);
    if (second.size > 0)
        memcpy(joined.data + first.size, second.data, second.size);
    return joined;
}

static test_bytes pack(test_bytes plain, int window_bits) {
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.size};
    assert_int_equal(deflateInit2(&stream, 3, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    test_bytes packed = new_bytes(deflateBound(&stream, plain.size));
    stream.next_out = packed.data;
    stream.avail_out = (uInt)packed.size;
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

test_bytes test_gzip_bytes(test_bytes plain) {
    return pack(plain, MAX_WBITS + 16);
}

test_bytes test_zlib_bytes(test_bytes plain) {
    return pack(plain, MAX_WBITS);
}

static void put_number(uint8_t *to, const char *dtype, bool big_endian, double value) {
    int size = dtype[1] - '0';
    uint64_t bits = 0;
    if (dtype[0] != 'f') {
        bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    } else if (size == 8) {
        memcpy(&bits, &value, sizeof bits);
    } else {
        float single = (float)value;
        uint32_t word;
        memcpy(&word, &single, sizeof word);
        bits = word;
    }
    for (int i = 0; i < size; i++)
        to[big_endian ? size - 1 - i : i] = (uint8_t)(bits >> (8 * i));
}

test_bytes test_encode(const double *values, size_t count, const char *dtype, bool big_endian) {
    size_t size = (size_t)(dtype[1] - '0');
    test_bytes bytes = new_bytes(count * size);
    for (size_t i = 0; i < count; i++)
        put_number(bytes.data + i * size, dtype, big_endian, values[i]);
    return bytes;
}

const char *test_write_bytes(const char *folder, const char *name, test_bytes bytes) {
    const char *path = test_format("%s/%s", folder, name);
    /* Writing over a file makes some file systems wait for the disk. */
    unlink(path);
    return test_write(path, bytes.data, bytes.size);
}

test_nifti test_nifti_default(void) {
    return (test_nifti){
        .version = 1,
        .dim = {3, 5, 4, 3, 1, 1, 1, 1},
        .datatype = 4,
        .pixdim = {1, 0.5, 0.75, 2},
        .slope = 1,
        .vox_offset = -1,
        .units = 2,
        .sform_code = 1,
        .sform = {{0.5, 0, 0, -10}, {0, 0.75, 0, 20}, {0, 0, 2, 30}},
        .descrip = "",
    };
}

/* A colour takes a value for each channel. */
static const char *dtype_of(int datatype, size_t *channels) {
    *channels = datatype == 128 ? 3 : datatype == 2304 ? 4 : 1;
    switch (datatype) {
    case 4: return "i2";
    case 8: return "i4";
    case 16: return "f4";
    case 64: return "f8";
    case 256: return "i1";
    case 512: return "u2";
    case 768: return "u4";
    case 1024: return "i8";
    case 1280: return "u8";
    default: return "u1";
    }
}

test_bytes test_nifti_header(const test_nifti *n) {
    size_t size = n->version == 1 ? 348 : 540, channels;
    test_bytes header = test_join(new_bytes(size + 4), n->between);
    double offset = n->vox_offset != -1 ? n->vox_offset : n->pair ? 0 : (double)header.size;
    double bits = 8 * (dtype_of(n->datatype, &channels)[1] - '0'), dim[8];
    for (int i = 0; i < 8; i++)
        dim[i] = (double)n->dim[i];
    const struct {
        int at[2];
        const char *dtype[2];
        int count;
        const double *values;
    } fields[] = {
        {{0, 0}, {"i4", "i4"}, 1, (double[]){(double)size}},
        {{40, 16}, {"i2", "i8"}, 8, dim},
        {{70, 12}, {"i2", "i2"}, 2, (double[]){n->datatype, bits * (double)channels}},
        {{76, 104}, {"f4", "f8"}, 8, n->pixdim},
        {{108, 168}, {"f4", "i8"}, 1, &offset},
        {{112, 176}, {"f4", "f8"}, 2, (double[]){n->slope, n->intercept}},
        {{123, 500}, {"u1", "i4"}, 1, (double[]){n->units}},
        {{252, 344}, {"i2", "i4"}, 2, (double[]){n->qform_code, n->sform_code}},
        {{256, 352}, {"f4", "f8"}, 3, n->quaternion},
        {{268, 376}, {"f4", "f8"}, 3, n->qoffset},
        {{280, 400}, {"f4", "f8"}, 4, n->sform[0]},
        {{296, 432}, {"f4", "f8"}, 4, n->sform[1]},
        {{312, 464}, {"f4", "f8"}, 4, n->sform[2]},
    };
    int v = n->version - 1;
    for (size_t i = 0; i < CT_COUNT(fields); i++) {
        test_bytes field = test_encode(fields[i].values, (size_t)fields[i].count,
                                       fields[i].dtype[v], n->big_endian);
        memcpy(header.data + fields[i].at[v], field.data, field.size);
    }
    const uint8_t magic[] = {'n', n->pair ? 'i' : '+', '1' + v, 0, '\r', '\n', 032, '\n'};
    memcpy(header.data + (v ? 4 : 344), magic, v ? 8 : 4);
    memcpy(header.data + (v ? 240 : 148), n->descrip, strnlen(n->descrip, 80));
    header.data[size] = n->between.size > 0;
    return header;
}

test_bytes test_nifti_file(const test_nifti *nifti, const double *values) {
    size_t count;
    const char *dtype = dtype_of(nifti->datatype, &count);
    for (int i = 1; i <= nifti->dim[0]; i++)
        count *= (size_t)nifti->dim[i];
    return test_join(test_nifti_header(nifti),
                     test_encode(values, count, dtype, nifti->big_endian));
}

double *test_ramp(size_t count, double first, double step) {
    double *values = test_memory(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = first + (double)i * step;
    return values;
}

test_bytes test_npy_file(const char *dtype, const char *fortran_order, const char *shape,
                         test_bytes voxels) {
    test_bytes text = test_text_bytes(test_format(
        "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", dtype, fortran_order, shape));
    test_bytes length = test_encode((double[]){(double)text.size}, 1, "u2", false);
    return test_join(test_join(test_bytes_of("\x93NUMPY\1\0", 8), length), test_join(text, voxels));
}
