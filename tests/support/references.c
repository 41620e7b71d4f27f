#include "tests/support/references.h"

#include <glob.h>
#include <unistd.h>

static test_reference describe(const json_t *entry) {
    const char *config = json_string_value(json_object_get(entry, "config"));
    const char *stages = json_string_value(json_object_get(entry, "stages"));
    return (test_reference){json_string_value(json_object_get(entry, "name")),
                            config ? test_read(test_format("../configs/%s", config), NULL)
                                   : test_format("stages: %s\n", stages),
                            entry};
}

const test_reference *test_references(size_t *count) {
    static json_t *entries;
    assert_int_equal(chdir(TEST_SOURCE_DIR "/sample_data"), 0);
    if (!entries) {
        glob_t lists;
        assert_int_equal(glob("references/*.json", 0, NULL, &lists), 0);
        entries = json_array();
        for (size_t i = 0; i < lists.gl_pathc; i++) {
            json_t *list = json_load_file(lists.gl_pathv[i], 0, NULL);
            assert_int_equal(json_array_extend(entries, list), 0);
            json_decref(list);
        }
        globfree(&lists);
    }
    *count = json_array_size(entries);
    test_reference *references = test_memory(*count * sizeof *references);
    for (size_t i = 0; i < *count; i++)
        references[i] = describe(json_array_get(entries, i));
    return references;
}

const ctpipe_volume *test_reference_volume(const json_t *object, const char *key) {
    const char *path = json_string_value(json_object_get(object, key));
    if (!path)
        return NULL;
    ctpipe_volume *volume = test_memory(sizeof *volume);
    *volume = test_load(path);
    return volume;
}
