/* The stage interface: all that a plugin sees.
 *
 * A stage is one const descriptor. Its functions are called for many cases at once, from many
 * threads, so they keep what they need in the call's state and nothing in globals. Whatever a
 * ctpipe_call_ function returns belongs to the engine and is valid until the stage's function
 * returns. One that returns NULL has failed the call, unless its comment says otherwise: return
 * ctpipe_call_status(call). */
#ifndef CTPIPE_STAGE_H
#define CTPIPE_STAGE_H

#include <ctpipe/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CTPIPE_ABI_VERSION 1

/* ---- Parameters ---- */

typedef enum ctpipe_parameter_kind {
    CTPIPE_PARAMETER_BOOLEAN = 1,
    CTPIPE_PARAMETER_INTEGER = 2,
    CTPIPE_PARAMETER_NUMBER = 3,
    CTPIPE_PARAMETER_TEXT = 4,
    CTPIPE_PARAMETER_CHOICE = 5,      /* one of `choices` */
    CTPIPE_PARAMETER_VOLUME_FILE = 6, /* a path that the engine loads and tracks for resume */
    CTPIPE_PARAMETER_OUTPUT_PATH = 7, /* a file below the output folder */
    CTPIPE_PARAMETER_LIST = 8,        /* of parts[0]; see `min_count` */
    CTPIPE_PARAMETER_FIELDS = 9,      /* a map with the named `parts` */
    CTPIPE_PARAMETER_TABLE = 10,      /* a map from parts[0] to parts[1] */
    CTPIPE_PARAMETER_ONE_OF = 11      /* the first of `parts` that fits */
} ctpipe_parameter_kind;

enum {
    CTPIPE_FLAG_REQUIRED = 1 << 0,
    CTPIPE_FLAG_TRIPLE = 1 << 1,     /* three numbers, or one that serves for all axes */
    CTPIPE_FLAG_ABOVE_MIN = 1 << 2,  /* `min` itself is out of range */
    CTPIPE_FLAG_NAMES_ROLE = 1 << 3, /* choosing "labels" or "mask" needs that volume */
    CTPIPE_FLAG_GRID_ONLY = 1 << 4   /* of a volume file, only the header is read */
};

/* One row of a stage's table, which ends with a row of zeros, as `parts` does. The table drives
 * validation, defaults, help, the JSON Schema and the records. Files, output paths and
 * CTPIPE_FLAG_NAMES_ROLE cannot stand inside `parts`.
 *
 * A `max` of 0 is no bound unless `min` is negative. With both 0 there is no lower bound either,
 * short of CTPIPE_FLAG_ABOVE_MIN. For "from 0 up", set `max` to INFINITY. */
typedef struct ctpipe_parameter {
    const char *name;
    ctpipe_parameter_kind kind;
    unsigned flags;
    const char *help;
    const char *fallback; /* the default, written as in a config; NULL leaves it unset */
    double min, max;      /* of a number; see above */
    const char *choices;  /* "a|b|c"; on an output path it is for built-in stages alone */
    const struct ctpipe_parameter *parts;
    int min_count, max_count; /* of a list or table; max_count 0: no limit */
} ctpipe_parameter;

typedef enum ctpipe_value_kind {
    CTPIPE_VALUE_BOOLEAN = 1,
    CTPIPE_VALUE_NUMBER = 2,
    CTPIPE_VALUE_TEXT = 3,
    CTPIPE_VALUE_LIST = 4,
    CTPIPE_VALUE_MAP = 5
} ctpipe_value_kind;

/* A validated value. Only the engine makes these, and later releases may add fields at the end. */
typedef struct ctpipe_value {
    ctpipe_value_kind kind;
    const char *text;               /* a choice as the table spells it; a number as written */
    double number;                  /* a boolean as 0 or 1; a choice's index */
    const struct ctpipe_value *key; /* set on the members of a map */
    const struct ctpipe_value *first, *next; /* the members of a list or map */
    int count;
    int line, column; /* in the config, from 1; 0 for a default */
} ctpipe_value;

/* ---- Stages ---- */

/* One stage at work on one case. */
typedef struct ctpipe_call ctpipe_call;

/* What a case holds, without the voxels. */
typedef struct ctpipe_layout {
    ctpipe_grid grid;
    ctpipe_type types[CTPIPE_ROLE_COUNT];
} ctpipe_layout;

/* A run of image voxels for a voxel-wise stage. `in` and `out` do not overlap. */
typedef struct ctpipe_tile {
    const void *state;
    const void *in;
    void *out;
    int64_t count;
    ctpipe_type in_type, out_type;
} ctpipe_tile;

enum {
    CTPIPE_STAGE_NEEDS_LABELS = 1 << 0,
    CTPIPE_STAGE_NEEDS_MASK = 1 << 1,
    CTPIPE_STAGE_MAKES_MASK = 1 << 2,
    CTPIPE_STAGE_TAKES_RGB = 1 << 3,     /* without it, a colour image fails the case */
    CTPIPE_STAGE_KEEPS_RANGE = 1 << 4,   /* no volume's minimum or maximum changes */
    CTPIPE_STAGE_MONOTONIC = 1 << 5,     /* `map` never falls, or never rises, with its input */
    CTPIPE_STAGE_MEASURES_GRID = 1 << 6, /* `plan` gives an upper bound, `measure` the grid */
    CTPIPE_STAGE_ONLY_LABELS = 1 << 7    /* left out of a run with --labels none */
};

/* Every function is optional, but a stage has either `run` or `map`. */
typedef struct ctpipe_stage {
    const char *name;
    const char *summary; /* one line */
    const char *details; /* more paragraphs for the stage's help, or NULL */
    const char *example; /* its entry in a config: "clip: {min: -1000, max: 400}" */
    const ctpipe_parameter *parameters;
    unsigned flags;
    size_t state_size; /* bytes behind ctpipe_call_state, zeroed before each `plan` */

    /* Rules between parameters, once for each config. There is no case yet. */
    ctpipe_status (*check)(ctpipe_call *call);
    /* Turns the layout that comes in into the one that goes out, without voxels. It is called
     * for dry runs and memory planning, and again just before the stage runs. */
    ctpipe_status (*plan)(ctpipe_call *call, ctpipe_layout *layout);
    /* Reads voxels to finish the state and the planned layout. It runs on the device if
     * `run_cuda` or `map_cuda` is about to. */
    ctpipe_status (*measure)(ctpipe_call *call, ctpipe_layout *layout);
    /* Fills an output for each volume it changes; after a change of size, that is all of them. */
    ctpipe_status (*run)(ctpipe_call *call);
    /* The same on device pointers. Without it the engine brings the volumes to the host. */
    ctpipe_status (*run_cuda)(ctpipe_call *call);
    /* A function of each image voxel's value alone. The engine may call it later, more than
     * once, on any voxels, from several threads. */
    void (*map)(const ctpipe_tile *tile);
    ctpipe_status (*map_cuda)(ctpipe_call *call, const ctpipe_tile *tile);
} ctpipe_stage;

/* ---- What a stage may ask of the engine ---- */

/* NULL, without failing the call, for a parameter that is unset and has no default. */
const ctpipe_value *ctpipe_call_parameter(const ctpipe_call *call, const char *name);
/* The parameter's `number`, or NaN when it is unset. */
double ctpipe_call_number(const ctpipe_call *call, const char *name);
/* False, leaving `triple` alone, when it is unset. */
bool ctpipe_call_triple(const ctpipe_call *call, const char *name, double triple[3]);
void *ctpipe_call_state(ctpipe_call *call);

/* Fails the call with a printf-style reason and returns the status to pass on. In `check`,
 * `parameter` names the one whose line to report; it may be NULL. After a CUDA failure, return
 * CTPIPE_ERROR_DEVICE instead, so that --device auto can redo the case on the CPU. */
ctpipe_status ctpipe_call_fail(ctpipe_call *call, const char *parameter, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
ctpipe_status ctpipe_call_status(const ctpipe_call *call);
/* `code` is a stable lower_case name that scripts can match. */
ctpipe_status ctpipe_call_warn(ctpipe_call *call, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Adds `name` to the stage's results in the record, inside the object `group` unless NULL. */
ctpipe_status ctpipe_call_record(ctpipe_call *call, const char *group, const char *name,
                                 double value);

/* For `plan`: the most scratch the stage will hold, and roughly its time on one core. Cases are
 * admitted by the first, and --device auto weighs the second. */
void ctpipe_call_expect(ctpipe_call *call, size_t scratch_bytes, double core_seconds);

const ctpipe_volume *ctpipe_call_input(ctpipe_call *call, ctpipe_role role);
/* The image as float32, whatever its type. A converted copy counts as scratch. */
const float *ctpipe_call_floats(ctpipe_call *call);
/* The exact minimum and maximum of an input, known without a pass; NaN in `check` and `plan`. */
void ctpipe_call_range(const ctpipe_call *call, ctpipe_role role, double range[2]);
/* A volume of the planned grid and type, not cleared, that replaces the input after `run`. */
const ctpipe_volume *ctpipe_call_output(ctpipe_call *call, ctpipe_role role);
/* A volume file parameter. `voxels` is NULL in `plan` and for CTPIPE_FLAG_GRID_ONLY. */
const ctpipe_volume *ctpipe_call_file(ctpipe_call *call, const char *name);
/* Not cleared, aligned to 64 bytes; device memory on the device. */
void *ctpipe_call_scratch(ctpipe_call *call, size_t bytes);
/* Publishes host bytes with the case, at the path that an output path parameter gives. */
ctpipe_status ctpipe_call_write(ctpipe_call *call, const char *name, const void *bytes,
                                size_t size);

/* Calls `task` for each index below `count` on the engine's threads, and stops early with
 * CTPIPE_ERROR_CANCELLED. A task may not use the call. */
ctpipe_status ctpipe_call_parallel(ctpipe_call *call, int64_t count,
                                   void (*task)(void *user, int64_t index), void *user);
bool ctpipe_call_cancelled(const ctpipe_call *call);
/* The cudaStream_t to launch on, with its device current; NULL on the CPU. */
void *ctpipe_call_stream(const ctpipe_call *call);

/* ---- Plugins ---- */

/* What a plugin exports under the name ctpipe_plugin. */
typedef struct ctpipe_plugin_descriptor {
    uint32_t abi_version;
    uint32_t stage_size, parameter_size;
    const ctpipe_stage *const *stages; /* ends with NULL */
} ctpipe_plugin_descriptor;

extern __attribute__((visibility("default"))) const ctpipe_plugin_descriptor ctpipe_plugin;

/* Defines it from the addresses of the plugin's stages: CTPIPE_PLUGIN(&first, &second); */
#define CTPIPE_PLUGIN(...)                                                                         \
    static const ctpipe_stage *const ctpipe_plugin_stages[] = {__VA_ARGS__, NULL};                 \
    const ctpipe_plugin_descriptor ctpipe_plugin = {                                               \
        CTPIPE_ABI_VERSION, sizeof(ctpipe_stage), sizeof(ctpipe_parameter), ctpipe_plugin_stages}

#ifdef __cplusplus
}
#endif

#endif
