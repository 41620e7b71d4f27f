/* ctpipe._native: the public C API as Python objects, in the stable ABI of Python 3.10. The package
 * checks what users pass; python/ctpipe/_native.pyi lists what is here. */
#ifndef CT_PYTHON_NATIVE_H
#define CT_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <ctpipe/arrays.h>
#include <dlpack/dlpack.h>
#include <pthread.h>
#include <stdatomic.h>

/* ---- module.c ---- */

/* Raises the ctpipe.Error for the error's status, and returns NULL. */
PyObject *py_raise(const ctpipe_error *error);
/* The library's text as a str, or None for NULL. */
PyObject *py_text(const char *text);
/* Grids travel as the bytes of their struct. py_to_grid is a converter for "O&". */
PyObject *py_grid(const ctpipe_grid *grid);
int py_to_grid(PyObject *bytes, void *grid);
/* Appends `item` and returns `list`; if either is NULL or that fails, drops both. */
PyObject *py_push(PyObject *list, PyObject *item);
void py_free_object(PyObject *self);

/* ---- array.c ---- */

extern PyType_Spec py_array_spec;
extern PyObject *py_array_type;
/* Takes over a reference to `array`. */
PyObject *py_array(ctpipe_array *array);
/* A converter for "O&", which gives NULL for None. */
int py_to_array(PyObject *object, void *array);
/* Takes the tensor out of a DLPack capsule, so that the caller must see to its deleter. */
DLManagedTensor *py_take_tensor(PyObject *capsule);

/* ---- context.c ---- */

typedef struct py_context {
    PyObject ob_base;
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    ctpipe_error error;
    atomic_bool is_cancelled;

    /* Of the call in hand. */
    PyThreadState *released; /* NULL between calls */
    pthread_t caller;
    double next_signal_check;

    /* Events wait here for Python to fetch them, so the library's threads never need the GIL. */
    pthread_mutex_t events_lock;
    struct py_event *events, **events_end;
} py_context;

extern PyType_Spec py_context_spec;
/* A call into the library stands between these two, without the GIL. py_end returns false, with an
 * exception set, after a failure or a Ctrl-C. */
void py_begin(py_context *self);
bool py_end(py_context *self, ctpipe_status status);

/* ---- calls.c ---- */

extern PyMethodDef py_context_methods[];
PyObject *py_context_cancel(PyObject *object, PyObject *unused);
PyObject *py_context_events(PyObject *object, PyObject *unused);

#endif
