/* Loading shared objects into a registry. */
#include "core/base/text.h"
#include "io/file/path.h"
#include "pipeline/config/registry/descriptor.h"
#include "pipeline/config/registry/registry.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* dlopen maps a file that was cut short and then dies of SIGBUS. Section headers come last. */
static bool is_cut_short(const ElfW(Ehdr) * header, int64_t bytes) {
    uint64_t table_bytes = (uint64_t)header->e_shnum * header->e_shentsize;
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) &&
           (header->e_shoff > (uint64_t)bytes || table_bytes > (uint64_t)bytes - header->e_shoff);
}

static ctpipe_status examine(const char *path, ct_file_facts *facts, ctpipe_error *error) {
    ct_infile *file;
    CT_TRY(ct_infile_open(path, &file, error));
    ElfW(Ehdr) header = {0};
    size_t got;
    ctpipe_status status = ct_infile_read(file, &header, sizeof header, &got, error);
    if (status == CTPIPE_OK)
        status = ct_infile_finish(file, facts, error);
    ct_infile_close(file);
    facts->path = path;
    if (status == CTPIPE_OK && is_cut_short(&header, facts->bytes))
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s: the file is cut short", path);
    return status;
}

static bool is_loaded(const ct_registry *registry, const ct_file_facts *facts) {
    for (size_t i = 0; i < registry->count; i++) {
        const ct_file_facts *other = registry->stages[i].plugin;
        if (other && strcmp(other->checksum.text, facts->checksum.text) == 0)
            return true;
    }
    return false;
}

static ctpipe_status add_stages(ct_registry *registry, void *library, const ct_file_facts *facts,
                                ctpipe_error *error) {
    const ctpipe_plugin_descriptor *plugin = dlsym(library, "ctpipe_plugin");
    if (!plugin)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "it does not export the symbol ctpipe_plugin, which CTPIPE_PLUGIN defines");
    CT_TRY(ct_descriptor_check_abi(plugin, error));
    for (const ctpipe_stage *const *foreign = plugin->stages; *foreign; foreign++) {
        const ctpipe_stage *stage;
        CT_TRY(ct_descriptor_import(&registry->arena, plugin, *foreign, &stage, error));
        const ct_registered_stage *other = ct_registry_find(registry, stage->name);
        if (other && !ct_stage_gives_way(other))
            return ct_fail(error, CTPIPE_ERROR_USAGE, "the name '%s' is taken by %s%s", stage->name,
                           other->plugin ? "a stage of " : "a built-in stage",
                           other->plugin ? other->plugin->path : "");
        CT_TRY(ct_registry_add(registry, (ct_registered_stage){.stage = stage, .plugin = facts},
                               error));
    }
    return CTPIPE_OK;
}

static ctpipe_status keep_library(ct_registry *registry, void *library, ctpipe_error *error) {
    void **libraries = ct_arena_grow(&registry->arena, registry->libraries, registry->library_count,
                                     sizeof *libraries, error);
    if (!libraries)
        return CTPIPE_ERROR_MEMORY;
    registry->libraries = libraries;
    libraries[registry->library_count++] = library;
    return CTPIPE_OK;
}

/* A plugin joins whole or not at all. */
static ctpipe_status load_file(ct_registry *registry, const char *given, ctpipe_error *error) {
    /* With a bare name, dlopen would search the system's folders instead. */
    const char *path = ct_path_absolute(&registry->arena, given, error);
    ct_file_facts *facts = path ? ct_arena_alloc(&registry->arena, 1, sizeof *facts, error) : NULL;
    if (!facts)
        return error->status;
    if (examine(path, facts, error) != CTPIPE_OK)
        return ct_blame(error, "plugin");
    if (is_loaded(registry, facts))
        return CTPIPE_OK;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "plugin: %s: cannot be loaded (%s)", path,
                       dlerror());
    size_t count = registry->count;
    if (add_stages(registry, library, facts, error) == CTPIPE_OK &&
        keep_library(registry, library, error) == CTPIPE_OK) {
        ct_registry_drop_replaced(registry);
        return CTPIPE_OK;
    }
    registry->count = count;
    dlclose(library);
    return ct_blame(error, "plugin: %s", path);
}

static ctpipe_status load_folder(ct_registry *registry, const char *folder, ctpipe_error *error) {
    char **names;
    size_t count;
    CT_TRY(ct_list_folder(&registry->arena, folder, &names, &count, error));
    for (size_t i = 0; i < count; i++) {
        if (names[i][0] == '.' || !ct_ends_with(names[i], ".so"))
            continue;
        const char *path = ct_path_join(&registry->arena, folder, names[i], error);
        if (!path)
            return CTPIPE_ERROR_MEMORY;
        CT_TRY(load_file(registry, path, error));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_registry_load(ct_registry *registry, const char *path, ctpipe_error *error) {
    ctpipe_status status =
        ct_is_folder(path) ? load_folder(registry, path, error) : load_file(registry, path, error);
    /* It is an argument that is at fault, not a scan. */
    if (status == CTPIPE_ERROR_INPUT)
        status = error->status = CTPIPE_ERROR_USAGE;
    return status;
}
