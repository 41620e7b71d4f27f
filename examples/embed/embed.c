/* Runs a pipeline on a volume in this program's memory: embed [auto|cpu|cuda] */
#include <ctpipe/ctpipe.h>
#include <stdio.h>

enum { NX = 40, NY = 30, NZ = 20 };

static const char config[] = "stages:\n"
                             "  - max\n"
                             "  - crop: {above: -500}\n"
                             "  - stats: {percentiles: [50]}\n"
                             "  - window: {preset: soft_tissue}\n";

/* A block of soft tissue in air, with one voxel of bone. */
static ctpipe_volume make_image(int16_t voxels[NZ][NY][NX]) {
    for (int z = 0; z < NZ; z++)
        for (int y = 0; y < NY; y++)
            for (int x = 0; x < NX; x++)
                voxels[z][y][x] = x >= 10 && x < 30 && y >= 5 && y < 15 ? 140 : -1000;
    voxels[10][10][20] = 900;
    ctpipe_grid grid = {.size = {NX, NY, NZ},
                        .spacing = {0.5, 0.5, 2},
                        .affine = {{0.5, 0, 0, 0}, {0, 0.5, 0, 0}, {0, 0, 2, 0}},
                        .space_code = 1};
    return (ctpipe_volume){grid, CTPIPE_INT16, voxels};
}

static void show(const ctpipe_result *result) {
    const ctpipe_volume *image = ctpipe_result_volume(result, CTPIPE_IMAGE);
    const ctpipe_grid *grid = &image->grid;
    const float *voxels = image->voxels; /* window gives float32 */
    printf("max of the scan: %g HU\n", ctpipe_result_number(result, 0, NULL, "max"));
    printf("median of the crop: %g HU\n", ctpipe_result_number(result, 2, "percentiles", "50"));
    printf("size: %d x %d x %d\n", (int)grid->size[0], (int)grid->size[1], (int)grid->size[2]);
    printf("first voxel: %g at (%g, %g, %g) mm\n", voxels[0], grid->affine[0][3],
           grid->affine[1][3], grid->affine[2][3]);
}

int main(int argc, char **argv) {
    static int16_t voxels[NZ][NY][NX];
    ctpipe_volume image = make_image(voxels);

    ctpipe_error error;
    ctpipe_context *context = NULL;
    ctpipe_pipeline *pipeline = NULL;
    ctpipe_result *result = NULL;
    bool ok =
        ctpipe_context_new(&context, &error) == CTPIPE_OK &&
        ctpipe_context_set(context, "device", argc > 1 ? argv[1] : "auto", &error) == CTPIPE_OK &&
        ctpipe_pipeline_parse(context, config, &pipeline, &error) == CTPIPE_OK &&
        ctpipe_pipeline_apply(pipeline, &image, NULL, &result, &error) == CTPIPE_OK;
    if (ok)
        show(result);
    else
        fprintf(stderr, "embed: %s\n", error.message);

    ctpipe_result_free(result);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    return ok ? 0 : 1;
}
