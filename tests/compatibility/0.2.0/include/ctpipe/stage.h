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
    CTPIPE_FLAG_GRID_ONLY = 1 << 4,  /* of a volume file, only the header is read */
    CTPIPE_FLAG_NUMBERED = 1 << 5,   /* an output path with {number}; see ctpipe_call_open */
    /* In an output path, a capture of the input wins over the stage's placeholder of that name. So
     * a stage can gain a placeholder without changing the paths of earlier configs. */
    CTPIPE_FLAG_CAPTURES_FIRST = 1 << 6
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

/* What a call sees of a case, without the voxels. Where the case has several channels, the image
 * is one of them: the stage is called for each that its parameter `channel` chooses. The engine
 * adds that parameter to every stage that reads the image and has none of that name. */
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
    CTPIPE_STAGE_ONLY_LABELS = 1 << 7,   /* left out of a run with --labels none */
    CTPIPE_STAGE_ONLY_WRITES = 1 << 8,   /* passed over where no files are written */
    CTPIPE_STAGE_BLENDS = 1 << 9,        /* mixes neighbouring voxels, so padding draws a warning */
    CTPIPE_STAGE_REMOVES_SHEAR = 1 << 10, /* a sheared scan then draws no warning */
    CTPIPE_STAGE_IRREVERSIBLE = 1 << 11,  /* what comes after it cannot be restored to the scan */
    /* A geometry stage. It is called for the image with the labels and the mask, and then for each
     * further channel alone. `measure` is called only the first time: the other calls get its
     * state and grid. Without this flag a stage may not change the grid of a case with channels. */
    CTPIPE_STAGE_MOVES_VOLUMES = 1 << 12,
    /* One call takes all the chosen channels, and replaces none: see ctpipe_call_channel_count. */
    CTPIPE_STAGE_JOINS_CHANNELS = 1 << 13,
    /* It gives the axes the order that the config asks for, so later triples draw no warning. */
    CTPIPE_STAGE_ORDERS_AXES = 1 << 14
};

/* For a stage's `reads` and `replaces`. */
enum {
    CTPIPE_USES_IMAGE = 1 << CTPIPE_IMAGE,
    CTPIPE_USES_LABELS = 1 << CTPIPE_LABELS,
    CTPIPE_USES_MASK = 1 << CTPIPE_MASK,
    CTPIPE_USES_ALL = CTPIPE_USES_IMAGE | CTPIPE_USES_LABELS | CTPIPE_USES_MASK,
    CTPIPE_USES_NOTHING = 1 << 16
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

    /* The volumes that it may read, and those that it may replace, as CTPIPE_USES_ bits. Memory is
     * planned by them, and asking for another fails the call. 0 stands for all. */
    unsigned reads, replaces;
    /* The path for an output path parameter that is unset, where a default has to depend on the
     * other parameters, which come as a map. NULL writes no file. */
    const char *(*default_path)(const ctpipe_value *parameters, const char *name);
} ctpipe_stage;

/* ---- What a stage may ask of the engine ---- */

/* NULL, without failing the call, for a parameter that is unset and has no default. */
const ctpipe_value *ctpipe_call_parameter(const ctpipe_call *call, const char *name);
/* The parameter's `number`, or NaN when it is unset. */
double ctpipe_call_number(const ctpipe_call *call, const char *name);
/* False, leaving `triple` alone, when it is unset. */
bool ctpipe_call_triple(const ctpipe_call *call, const char *name, double triple[3]);
void *ctpipe_call_state(ctpipe_call *call);
/* The layout that came in, before `plan` changed it. */
const ctpipe_layout *ctpipe_call_incoming(const ctpipe_call *call);
/* The name of the channel that is this call's image: "image" unless another was chosen. */
const char *ctpipe_call_channel(const ctpipe_call *call);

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

/* How many channels the call can reach: the chosen ones with CTPIPE_STAGE_JOINS_CHANNELS, all in
 * the first call with CTPIPE_STAGE_MOVES_VOLUMES, and otherwise 1. */
int ctpipe_call_channel_count(const ctpipe_call *call);
/* Makes one of them, counted from 0, the image that the call reads, until the stage's function
 * returns. Outputs are for channel 0. */
ctpipe_status ctpipe_call_select_channel(ctpipe_call *call, int channel);

/* An input on the host, read piece by piece. Unlike ctpipe_call_input, this does not make a whole
 * volume of the voxel-wise stages before it: they run on each piece as it is read. */
typedef struct ctpipe_view ctpipe_view;
const ctpipe_view *ctpipe_call_view(ctpipe_call *call, ctpipe_role role);
/* `count` voxels from the index `first` on, in place or in `buffer`, which has room for them. Any
 * number of threads may call these. The first gives the layout's type; the second is not for
 * colour. */
const void *ctpipe_view_read(const ctpipe_view *view, int64_t first, int64_t count, void *buffer);
const float *ctpipe_view_floats(const ctpipe_view *view, int64_t first, int64_t count,
                                float *buffer);

typedef enum ctpipe_interpolation {
    CTPIPE_NEAREST = 0, /* to the same type */
    CTPIPE_LINEAR = 1,  /* to float32 */
    CTPIPE_CUBIC = 2    /* likewise; takes a float32 copy of `from` as scratch */
} ctpipe_interpolation;
/* Fills `to` from `from` by world position, as `resample` does with `like`, and with `fill` where
 * `from` does not reach. Both are on the device if the call is. */
ctpipe_status ctpipe_call_resample(ctpipe_call *call, const ctpipe_volume *from,
                                   const ctpipe_volume *to, ctpipe_interpolation interpolation,
                                   double fill);

/* Publishes host bytes with the case, at the path that an output path parameter gives. Where no
 * files are written, as in ctpipe_pipeline_apply, this and the next three do nothing. */
ctpipe_status ctpipe_call_write(ctpipe_call *call, const char *name, const void *bytes,
                                size_t size);
/* The same piece by piece. With CTPIPE_FLAG_NUMBERED there may be many files, and `number`, from 0
 * to 9,999,999, fills {number} with at least four digits; otherwise it is ignored. */
typedef struct ctpipe_outfile ctpipe_outfile;
ctpipe_outfile *ctpipe_call_open(ctpipe_call *call, const char *name, int64_t number);
ctpipe_status ctpipe_call_append(ctpipe_call *call, ctpipe_outfile *file, const void *bytes,
                                 size_t size);
/* The engine closes those that the stage leaves open. */
ctpipe_status ctpipe_call_close(ctpipe_call *call, ctpipe_outfile *file);

/* Calls `task` for each index below `count` on the engine's threads, and stops early with
 * CTPIPE_ERROR_CANCELLED. A task may not use the call. */
ctpipe_status ctpipe_call_parallel(ctpipe_call *call, int64_t count,
                                   void (*task)(void *user, int64_t index), void *user);
/* How many threads may work on the call, also in `plan`: for scratch that each of them needs. */
int ctpipe_call_threads(const ctpipe_call *call);
/* ctpipe_call_parallel in ranges of at most `grain` indices. `thread` is below
 * ctpipe_call_threads, and no two tasks hold the same one at a time. */
ctpipe_status ctpipe_call_parallel_ranges(ctpipe_call *call, int64_t count, int64_t grain,
                                          void (*task)(void *user, int64_t begin, int64_t end,
                                                       int thread),
                                          void *user);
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
