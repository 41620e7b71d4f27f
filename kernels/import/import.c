#include "kernels/import/import.h"

enum { TILE = 512, VOXELS_PER_RANGE = 1 << 19 };

typedef struct import_job {
    ct_array in;
    ct_import_rule rule;
    ct_survey *surveys; /* one for each thread */
    ctpipe_type type;
    void *out; /* NULL in a survey */
} import_job;

CT_INLINE void load_as(const ct_array *in, ct_element type, int64_t start, int64_t count,
                       double *restrict values) {
    const void *first = in->values;
    int64_t step = in->strides[0];
    if (step == 1)
        for (int64_t i = 0; i < count; i++)
            values[i] = ct_element_double(first, type, start + i);
    else
        for (int64_t i = 0; i < count; i++)
            values[i] = ct_element_double(first, type, start + i * step);
}

/* The types that researchers' volumes have each get a vectorised loop. */
CT_INLINE void load(const ct_array *in, int64_t start, int64_t count, double *restrict values) {
    switch (in->type) {
    case CT_ELEMENT_INT64: load_as(in, CT_ELEMENT_INT64, start, count, values); break;
    case CT_ELEMENT_FLOAT16: load_as(in, CT_ELEMENT_FLOAT16, start, count, values); break;
    case CT_ELEMENT_FLOAT32: load_as(in, CT_ELEMENT_FLOAT32, start, count, values); break;
    case CT_ELEMENT_FLOAT64: load_as(in, CT_ELEMENT_FLOAT64, start, count, values); break;
    default: load_as(in, in->type, start, count, values); break;
    }
}

CT_INLINE void survey_tile(ct_import_rule rule, const double *values, int64_t count, int64_t index,
                           ct_survey *survey) {
    ct_survey seen = *survey;
    for (int64_t i = 0; i < count; i++)
        ct_survey_add(&seen, rule, values[i], index + i);
    *survey = seen;
}

CT_INLINE void store_tile(ct_import_rule rule, const double *restrict values, int64_t count,
                          int64_t index, ctpipe_type type, void *restrict out){
    CT_BY_TYPE(type, TYPE,
               {
                   for (int64_t i = 0; i < count; i++)
                       ct_element_store(rule, values[i], TYPE, out, index + i);
               })}

CT_TASK(read_rows) {
    const import_job *job = context;
    const ct_array *in = &job->in;
    ct_survey survey = CT_EMPTY_SURVEY;
    _Alignas(64) double values[TILE];
    for (int64_t row = begin; row < end; row++) {
        int64_t start = ct_array_row_start(in, row);
        for (int64_t x = 0; x < in->size[0]; x += TILE) {
            int64_t count = CT_MIN(in->size[0] - x, TILE), index = row * in->size[0] + x;
            load(in, start + x * in->strides[0], count, values);
            if (job->out)
                store_tile(job->rule, values, count, index, job->type, job->out);
            else
                survey_tile(job->rule, values, count, index, &survey);
        }
    }
    if (!job->out)
        ct_survey_merge(&job->surveys[thread], &survey);
}

static void pack_rows(void *context, int64_t begin, int64_t end, int thread) {
    const import_job *job = context;
    const ct_array in = job->in;
    int width = (int)ct_element_size(in.type);
    for (int64_t row = begin; row < end; row++) {
        const char *from = (const char *)in.values + ct_array_row_start(&in, row) * width;
        char *to = (char *)job->out + row * in.size[0] * width;
        if (in.strides[0] == 1)
            memcpy(to, from, (size_t)(in.size[0] * width));
        else
            for (int64_t x = 0; x < in.size[0]; x++)
                ct_element_copy(from, width, x * in.strides[0], to, x);
    }
}

static ctpipe_status each_row(ct_exec *exec, ct_range_function *task, import_job *job) {
    return ct_parallel(exec, ct_array_rows(&job->in),
                       ct_divide_up(VOXELS_PER_RANGE, job->in.size[0]), task, job);
}

static ctpipe_status survey_on_device(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                                      ct_survey *survey) {
    ct_survey *on_device = ct_scratch(exec, sizeof *survey);
    if (!on_device)
        return ct_failure(exec->error);
    CT_TRY(ct_stream_upload(exec->stream, on_device, survey, sizeof *survey, exec->error));
    CT_TRY(CT_CUDA(ct_import_survey_cuda(exec, in, rule, on_device)));
    return ct_fetch(exec, survey, on_device, sizeof *survey);
}

ctpipe_status ct_import_survey(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                               ct_survey *survey) {
    *survey = (ct_survey)CT_EMPTY_SURVEY;
    if (exec->stream)
        return survey_on_device(exec, in, rule, survey);
    int threads = ct_threads(exec);
    import_job job = {*in, *rule, .surveys = ct_scratch(exec, threads * sizeof *survey)};
    if (!job.surveys)
        return ct_failure(exec->error);
    for (int thread = 0; thread < threads; thread++)
        job.surveys[thread] = *survey;
    CT_TRY(each_row(exec, read_rows[exec->simd], &job));
    for (int thread = 0; thread < threads; thread++)
        ct_survey_merge(survey, &job.surveys[thread]);
    return CTPIPE_OK;
}

ctpipe_status ct_import_convert(ct_exec *exec, const ct_array *in, const ct_import_rule *rule,
                                ctpipe_type type, void *out) {
    if (exec->stream)
        return CT_CUDA(ct_import_convert_cuda(exec, in, rule, type, out));
    return each_row(exec, read_rows[exec->simd],
                    &(import_job){*in, *rule, .type = type, .out = out});
}

ctpipe_status ct_import_pack(ct_exec *exec, const ct_array *in, void *out) {
    if (exec->stream)
        return CT_CUDA(ct_import_pack_cuda(exec, in, out));
    return each_row(exec, pack_rows, &(import_job){.in = *in, .out = out});
}
