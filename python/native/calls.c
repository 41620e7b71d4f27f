/* A context's methods: each makes one call into the library. Paths come as bytes. */
#include "native.h"

static PyObject *none_unless_failed(py_context *self, ctpipe_status status) {
    return py_end(self, status) ? Py_NewRef(Py_None) : NULL;
}

/* A Ctrl-C may come too late to stop the call, which has then made its array. */
static PyObject *array_unless_failed(py_context *self, ctpipe_status status, ctpipe_array *array) {
    if (py_end(self, status))
        return py_array(array);
    ctpipe_array_free(array);
    return NULL;
}

/* ---- Setting up ---- */

static PyObject *set(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const char *name, *value;
    if (!PyArg_ParseTuple(arguments, "sy", &name, &value))
        return NULL;
    py_begin(self);
    return none_unless_failed(self, ctpipe_context_set(self->context, name, value, &self->error));
}

static PyObject *load_plugin(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    py_begin(self);
    return none_unless_failed(self, ctpipe_context_load_plugin(self->context, path, &self->error));
}

static PyObject *load_config(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    py_begin(self);
    ctpipe_pipeline_free(self->pipeline);
    return none_unless_failed(
        self, ctpipe_pipeline_load(self->context, path, &self->pipeline, &self->error));
}

static PyObject *parse_config(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const char *text, *name, *folder;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#yy", &text, &size, &name, &folder))
        return NULL;
    py_begin(self);
    ctpipe_pipeline_free(self->pipeline);
    return none_unless_failed(self,
                              ctpipe_pipeline_parse_in(self->context, text, (size_t)size, name,
                                                       folder, &self->pipeline, &self->error));
}

static PyObject *stream(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    int device;
    if (!PyArg_ParseTuple(arguments, "i", &device))
        return NULL;
    void *handle;
    py_begin(self);
    ctpipe_status status = ctpipe_context_stream(self->context, device, &handle, &self->error);
    return py_end(self, status) ? PyLong_FromVoidPtr(handle) : NULL;
}

/* ---- Arrays ---- */

static PyObject *load(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const char *path;
    int device;
    if (!PyArg_ParseTuple(arguments, "yi", &path, &device))
        return NULL;
    ctpipe_array *array;
    py_begin(self);
    ctpipe_status status = ctpipe_array_load(self->context, path, device, &array, &self->error);
    return array_unless_failed(self, status, array);
}

static PyObject *save(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const ctpipe_array *array;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&y", py_to_array, &array, &path))
        return NULL;
    py_begin(self);
    return none_unless_failed(self, ctpipe_array_save(self->context, array, path, &self->error));
}

static PyObject *copy(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const ctpipe_array *array;
    int device;
    if (!PyArg_ParseTuple(arguments, "O&i", py_to_array, &array, &device))
        return NULL;
    ctpipe_array *made;
    py_begin(self);
    ctpipe_status status = ctpipe_array_copy(self->context, array, device, &made, &self->error);
    return array_unless_failed(self, status, made);
}

static PyObject *picture(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const ctpipe_array *array, *labels;
    int side;
    if (!PyArg_ParseTuple(arguments, "O&O&i", py_to_array, &array, py_to_array, &labels, &side))
        return NULL;
    char *png;
    size_t size;
    py_begin(self);
    ctpipe_status status =
        ctpipe_array_picture(self->context, array, labels, side, &png, &size, &self->error);
    PyObject *bytes =
        py_end(self, status) ? PyBytes_FromStringAndSize(png, (Py_ssize_t)size) : NULL;
    ctpipe_text_free(png);
    return bytes;
}

static PyObject *import_tensor(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    PyObject *capsule;
    int order, is_colour;
    ctpipe_grid grid;
    if (!PyArg_ParseTuple(arguments, "OiO&p", &capsule, &order, py_to_grid, &grid, &is_colour))
        return NULL;
    DLManagedTensor *tensor = py_take_tensor(capsule);
    if (!tensor)
        return NULL;
    if (is_colour) { /* from a pickle, so it is packed, with the colours as its last axis */
        DLTensor *plain = &tensor->dl_tensor;
        plain->dtype.lanes = (uint16_t)plain->shape[--plain->ndim];
        plain->strides = NULL;
    }
    ctpipe_array *array;
    py_begin(self);
    ctpipe_status status =
        ctpipe_array_import(self->context, tensor, order, &grid, &array, &self->error);
    return array_unless_failed(self, status, array);
}

/* The grids and labels come in bytearrays, whose memory is aligned for any struct. */
static PyObject *restore(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    PyObject *capsule, *grids, *labels;
    int order, as, separate_z, vote, round_to_float16;
    ctpipe_restore_options options = {.struct_size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "OiYiippddY", &capsule, &order, &grids, &as, &separate_z,
                          &vote, &round_to_float16, &options.fill, &options.above, &labels))
        return NULL;
    options.as = as;
    options.separate_z = separate_z;
    options.vote = vote;
    options.round_to_float16 = round_to_float16;
    options.class_label_count = (size_t)PyByteArray_Size(labels) / sizeof(int32_t);
    if (options.class_label_count > 0)
        options.class_labels = (const int32_t *)PyByteArray_AsString(labels);
    const ctpipe_grid *route = (const ctpipe_grid *)PyByteArray_AsString(grids);
    size_t count = (size_t)PyByteArray_Size(grids) / sizeof *route;
    DLManagedTensor *tensor = py_take_tensor(capsule);
    if (!tensor)
        return NULL;
    ctpipe_array *array;
    py_begin(self);
    ctpipe_status status = ctpipe_array_restore(self->context, tensor, order, route, count,
                                                &options, &array, &self->error);
    return array_unless_failed(self, status, array);
}

/* ---- Lists of voxels ---- */

/* The stable ABI of Python 3.10 has no buffer protocol, so NumPy's arrays come as addresses. */
static int to_address(PyObject *number, void *address) {
    *(void **)address = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static PyObject *runs(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const ctpipe_array *labels;
    void *starts, *values;
    long long room;
    if (!PyArg_ParseTuple(arguments, "O&O&O&L", py_to_array, &labels, to_address, &starts,
                          to_address, &values, &room))
        return NULL;
    int64_t count;
    py_begin(self);
    ctpipe_status status =
        ctpipe_array_runs(self->context, labels, starts, values, room, &count, &self->error);
    return py_end(self, status) ? PyLong_FromLongLong(count) : NULL;
}

static PyObject *foreground(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    const ctpipe_array *array, *labels;
    void *values;
    long long room;
    if (!PyArg_ParseTuple(arguments, "O&O&O&L", py_to_array, &array, py_to_array, &labels,
                          to_address, &values, &room))
        return NULL;
    int64_t count;
    py_begin(self);
    ctpipe_status status =
        ctpipe_array_foreground(self->context, array, labels, values, room, &count, &self->error);
    return py_end(self, status) ? PyLong_FromLongLong(count) : NULL;
}

static PyObject *draw_numbers(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    unsigned seed;
    void *draws, *numbers;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "IO&nO&", &seed, to_address, &draws, &count, to_address,
                          &numbers))
        return NULL;
    py_begin(self);
    return none_unless_failed(self, ctpipe_draw_numbers(self->context, seed, draws, (size_t)count,
                                                        numbers, &self->error));
}

/* ---- Pipelines ---- */

static PyObject *volumes_of(const ctpipe_result *result) {
    PyObject *list = PyList_New(0);
    const char *name;
    for (size_t i = 0; list && (name = ctpipe_result_name(result, i)); i++) {
        PyObject *array = py_array(ctpipe_array_retain(ctpipe_result_array(result, name)));
        list = py_push(list, Py_BuildValue("NN", py_text(name), array));
    }
    return list;
}

static PyObject *recorded_by(const ctpipe_step *step) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < step->recorded_count; i++) {
        const ctpipe_recorded *entry = &step->recorded[i];
        list = py_push(
            list, Py_BuildValue("NNd", py_text(entry->group), py_text(entry->name), entry->value));
    }
    return list;
}

static PyObject *steps_of(const ctpipe_result *result) {
    PyObject *list = PyList_New(0);
    const ctpipe_step *step;
    for (size_t i = 0; list && (step = ctpipe_result_step(result, i)); i++)
        list =
            py_push(list, Py_BuildValue("NNNN", py_text(step->stage), py_grid(&step->grid),
                                        PyBool_FromLong(step->is_reversible), recorded_by(step)));
    return list;
}

static bool read_sources(PyObject *tuple, ctpipe_source *sources) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        ctpipe_source *source = &sources[i];
        source->struct_size = sizeof *source;
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "(syO&z)", &source->name, &source->path,
                         py_to_array, &source->array, &source->align))
            return false;
        if (source->array)
            source->path = NULL;
    }
    return true;
}

static PyObject *process(PyObject *object, PyObject *arguments) {
    py_context *self = (py_context *)object;
    size_t count = (size_t)PyTuple_Size(arguments);
    ctpipe_source *sources = PyMem_Calloc(count, sizeof *sources);
    if (!sources)
        return PyErr_NoMemory();
    ctpipe_result *result = NULL;
    PyObject *outcome = NULL;
    if (read_sources(arguments, sources)) {
        py_begin(self);
        if (py_end(self,
                   ctpipe_pipeline_process(self->pipeline, sources, count, &result, &self->error)))
            outcome = Py_BuildValue("NNN", volumes_of(result),
                                    py_grid(ctpipe_result_scan_grid(result)), steps_of(result));
    }
    ctpipe_result_free(result);
    PyMem_Free(sources);
    return outcome;
}

static PyObject *run(PyObject *object, PyObject *unused) {
    py_context *self = (py_context *)object;
    ctpipe_totals totals;
    py_begin(self);
    if (!py_end(self, ctpipe_pipeline_run(self->pipeline, &totals, &self->error)))
        return NULL;
    return Py_BuildValue("LLL", (long long)totals.done, (long long)totals.skipped,
                         (long long)totals.failed);
}

PyMethodDef py_context_methods[] = {
    {"cancel", py_context_cancel, METH_NOARGS, NULL},
    {"events", py_context_events, METH_NOARGS, NULL},
    {"set", set, METH_VARARGS, NULL},
    {"load_plugin", load_plugin, METH_VARARGS, NULL},
    {"load_config", load_config, METH_VARARGS, NULL},
    {"parse_config", parse_config, METH_VARARGS, NULL},
    {"stream", stream, METH_VARARGS, NULL},
    {"load", load, METH_VARARGS, NULL},
    {"save", save, METH_VARARGS, NULL},
    {"copy", copy, METH_VARARGS, NULL},
    {"picture", picture, METH_VARARGS, NULL},
    {"import_tensor", import_tensor, METH_VARARGS, NULL},
    {"restore", restore, METH_VARARGS, NULL},
    {"runs", runs, METH_VARARGS, NULL},
    {"foreground", foreground, METH_VARARGS, NULL},
    {"draw_numbers", draw_numbers, METH_VARARGS, NULL},
    {"process", process, METH_VARARGS, NULL},
    {"run", run, METH_NOARGS, NULL},
    {0},
};
