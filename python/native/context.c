/* The life of a context, its events, and Ctrl-C. */
#include "native.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double signal_check_seconds = 0.05;

/* ---- Calls ---- */

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Python runs signal handlers only while its main thread holds the GIL, so the calling thread takes
 * that back now and then. A handler's exception waits in the thread's state for py_end. */
static bool is_cancelled(void *user) {
    py_context *self = user;
    if (!self->is_cancelled && pthread_equal(pthread_self(), self->caller) &&
        now() >= self->next_signal_check) {
        PyEval_RestoreThread(self->released);
        if (PyErr_CheckSignals() != 0)
            self->is_cancelled = true;
        PyEval_SaveThread();
        self->next_signal_check = now() + signal_check_seconds;
    }
    return self->is_cancelled;
}

void py_begin(py_context *self) {
    self->caller = pthread_self();
    self->next_signal_check = now() + signal_check_seconds;
    self->released = PyEval_SaveThread();
}

bool py_end(py_context *self, ctpipe_status status) {
    PyEval_RestoreThread(self->released);
    self->released = NULL;
    if (status != CTPIPE_OK && !PyErr_Occurred())
        py_raise(&self->error);
    return !PyErr_Occurred();
}

PyObject *py_context_cancel(PyObject *object, PyObject *unused) {
    ((py_context *)object)->is_cancelled = true;
    Py_RETURN_NONE;
}

/* ---- Events ---- */

struct py_event {
    struct py_event *next;
    ctpipe_event_kind kind;
    int64_t total;
    char texts[]; /* the name, the code and the message, each with its zero byte */
};

static void keep_event(void *user, const ctpipe_event *event) {
    py_context *self = user;
    if (event->kind == CTPIPE_EVENT_TIMING)
        return;
    const char *name = event->name ? event->name : "", *code = event->code ? event->code : "";
    const char *message = event->message ? event->message : "";
    struct py_event *kept =
        malloc(sizeof *kept + strlen(name) + strlen(code) + strlen(message) + 3);
    if (!kept)
        return;
    *kept = (struct py_event){.kind = event->kind, .total = event->total};
    stpcpy(stpcpy(stpcpy(kept->texts, name) + 1, code) + 1, message);
    pthread_mutex_lock(&self->events_lock);
    *self->events_end = kept;
    self->events_end = &kept->next;
    pthread_mutex_unlock(&self->events_lock);
}

static struct py_event *take_events(py_context *self) {
    pthread_mutex_lock(&self->events_lock);
    struct py_event *events = self->events;
    self->events = NULL;
    self->events_end = &self->events;
    pthread_mutex_unlock(&self->events_lock);
    return events;
}

static void free_events(struct py_event *events) {
    for (struct py_event *next; events; events = next) {
        next = events->next;
        free(events);
    }
}

PyObject *py_context_events(PyObject *object, PyObject *unused) {
    struct py_event *events = take_events((py_context *)object);
    PyObject *list = PyList_New(0);
    for (const struct py_event *event = events; event && list; event = event->next) {
        const char *name = event->texts, *code = name + strlen(name) + 1;
        list =
            py_push(list, Py_BuildValue("iNNNL", (int)event->kind, py_text(name), py_text(code),
                                        py_text(code + strlen(code) + 1), (long long)event->total));
    }
    free_events(events);
    return list;
}

/* ---- The type ---- */

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    py_context *self = (py_context *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->events_end = &self->events;
    pthread_mutex_init(&self->events_lock, NULL);
    if (ctpipe_context_new(&self->context, &self->error) != CTPIPE_OK) {
        py_raise(&self->error);
        Py_DECREF(self);
        return NULL;
    }
    ctpipe_context_on_progress(self->context, keep_event, self);
    ctpipe_context_on_cancel(self->context, is_cancelled, self);
    return &self->ob_base;
}

/* After a fork, a context that another thread was using is half way through its call, and has to
 * be left as it is. */
static void destroy(PyObject *object) {
    py_context *self = (py_context *)object;
    if (!self->released) {
        ctpipe_pipeline_free(self->pipeline);
        ctpipe_context_free(self->context);
        free_events(self->events);
    }
    py_free_object(object);
}

static PyType_Slot slots[] = {{Py_tp_new, __extension__(void *) create},
                              {Py_tp_dealloc, __extension__(void *) destroy},
                              {Py_tp_methods, py_context_methods},
                              {0}};

PyType_Spec py_context_spec = {"ctpipe._native.Context", sizeof(py_context), 0, Py_TPFLAGS_DEFAULT,
                               slots};
