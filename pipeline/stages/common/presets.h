/* The named windows of `window` and `write_png`. */
#ifndef CT_PIPELINE_STAGES_COMMON_PRESETS_H
#define CT_PIPELINE_STAGES_COMMON_PRESETS_H

#define CT_WINDOW_PRESETS "soft_tissue|lung|bone|brain|subdural|liver"

typedef struct ct_window_preset {
    double width, center;
} ct_window_preset;

/* By its index in CT_WINDOW_PRESETS. */
static inline ct_window_preset ct_preset(int index) {
    static const ct_window_preset presets[] = {{400, 40}, {1500, -600}, {2500, 480},
                                               {80, 40},  {200, 80},    {150, 90}};
    return presets[index];
}

#endif
