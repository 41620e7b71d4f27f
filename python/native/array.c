/* A reference to a ctpipe_array, and DLPack's capsules. */
#include "native.h"

typedef struct array_object {
    PyObject ob_base;
    ctpipe_array *array;
} array_object;

PyObject *py_array_type;

PyObject *py_array(ctpipe_array *array) {
    PyObject *self = PyType_GenericAlloc((PyTypeObject *)py_array_type, 0);
    if (self)
        ((array_object *)self)->array = array;
    else
        ctpipe_array_free(array);
    return self;
}

int py_to_array(PyObject *object, void *array) {
    if (object != Py_None && !Py_IS_TYPE(object, (PyTypeObject *)py_array_type)) {
        PyErr_SetString(PyExc_TypeError, "expected an Array");
        return 0;
    }
    *(const ctpipe_array **)array = object == Py_None ? NULL : ((array_object *)object)->array;
    return 1;
}

/* Freeing may wait for a device, or unmap a gigabyte. */
static void destroy(PyObject *self) {
    PyThreadState *released = PyEval_SaveThread();
    ctpipe_array_free(((array_object *)self)->array);
    PyEval_RestoreThread(released);
    py_free_object(self);
}

static PyObject *describe(PyObject *self, PyObject *unused) {
    const ctpipe_array *array = ((array_object *)self)->array;
    return Py_BuildValue("NiLiNN", py_grid(&array->volume.grid), (int)array->volume.type,
                         (long long)array->frames, array->device,
                         PyLong_FromVoidPtr(array->volume.voxels),
                         PyBool_FromLong(array->is_borrowed));
}

/* Whoever takes the tensor renames its capsule. */
static void drop_untaken_tensor(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor"))
        return;
    DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    tensor->deleter(tensor);
}

DLManagedTensor *py_take_tensor(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dltensor")) {
        py_raise(&(ctpipe_error){CTPIPE_ERROR_USAGE,
                                 "__dlpack__ gave something other than an unused DLPack capsule"});
        return NULL;
    }
    DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    return PyCapsule_SetName(capsule, "used_dltensor") == 0 ? tensor : NULL;
}

static PyObject *export(PyObject *self, PyObject *arguments) {
    int order;
    if (!PyArg_ParseTuple(arguments, "i", &order))
        return NULL;
    DLManagedTensor *tensor;
    ctpipe_error error;
    if (ctpipe_array_export(((array_object *)self)->array, order, &tensor, &error) != CTPIPE_OK)
        return py_raise(&error);
    PyObject *capsule = PyCapsule_New(tensor, "dltensor", drop_untaken_tensor);
    if (!capsule)
        tensor->deleter(tensor);
    return capsule;
}

static PyMethodDef methods[] = {
    {"describe", describe, METH_NOARGS, NULL}, {"export", export, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, __extension__(void *) destroy}, {Py_tp_methods, methods}, {0}};

PyType_Spec py_array_spec = {"ctpipe._native.Array", sizeof(array_object), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
