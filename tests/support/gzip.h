/* Saving voxels, and reading them back with libraries that share no code with the encoder. */
#ifndef CT_TESTS_SUPPORT_GZIP_H
#define CT_TESTS_SUPPORT_GZIP_H

#include "pipeline/results/files/save.h"
#include "tests/support/support.h"

size_t test_volume_bytes(const ctpipe_volume *volume);
void test_noise(uint8_t *bytes, size_t size, uint64_t seed);
/* Stretches of noise, of runs, and of copies from the row above or from anywhere before. */
ctpipe_volume test_patchwork(ctpipe_type type, int64_t nx, int64_t ny, int64_t nz);

/* Saves a host volume from where `exec` runs, checks that the file holds exactly a header and its
 * voxels (for gzip: in one member, with the right CRC and length), and returns the file's size. */
size_t test_round_trip(ct_exec *exec, const ctpipe_volume *volume, ct_compression compression);
/* The same on test_device(); on the CPU with every vector width and several thread counts. */
size_t test_round_trips(const ctpipe_volume *volume, ct_compression compression);
/* The size of that file over the size of the same bytes gzipped by zlib at `level`. */
double test_size_ratio(ct_exec *exec, const ctpipe_volume *volume, ct_compression compression,
                       int level);

#endif
