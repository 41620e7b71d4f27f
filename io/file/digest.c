#include "io/file/digest.h"

#include <inttypes.h>
#include <stdio.h>

#define XXH_STATIC_LINKING_ONLY /* for the size of the state */
#include <xxhash.h>

/* Where the library was built with it, this form picks the widest vectors at run time. */
extern __typeof__(XXH3_128bits_update) XXH3_128bits_update_dispatch __attribute__((weak));

struct ct_digest {
    char room[sizeof(XXH3_state_t) + _Alignof(XXH3_state_t)];
    bool is_wide;
};

static XXH3_state_t *state_of(ct_digest *digest) {
    return (XXH3_state_t *)(digest->room + -(uintptr_t)digest % _Alignof(XXH3_state_t));
}

static ct_checksum spell(XXH128_hash_t hash) {
    ct_checksum checksum;
    snprintf(checksum.text, sizeof checksum.text, "xxh3:%016" PRIx64 "%016" PRIx64, hash.high64,
             hash.low64);
    return checksum;
}

ct_checksum ct_checksum_of(const void *bytes, size_t size) {
    return spell(XXH3_128bits(bytes, size));
}

ct_digest *ct_digest_new(bool may_be_wide, ctpipe_error *error) {
    ct_digest *digest = ct_alloc(1, sizeof *digest, error);
    if (!digest)
        return NULL;
    XXH3_128bits_reset(state_of(digest));
    digest->is_wide = may_be_wide && XXH3_128bits_update_dispatch;
    return digest;
}

void ct_digest_add(ct_digest *digest, const void *bytes, size_t size) {
    if (digest->is_wide)
        XXH3_128bits_update_dispatch(state_of(digest), bytes, size);
    else
        XXH3_128bits_update(state_of(digest), bytes, size);
}

ct_checksum ct_digest_result(ct_digest *digest) {
    return spell(XXH3_128bits_digest(state_of(digest)));
}
