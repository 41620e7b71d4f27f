#include "native.h"

#include <string.h>

PyObject *py_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace")
                : Py_NewRef(Py_None);
}

PyObject *py_raise(const ctpipe_error *error) {
    PyObject *errors = PyImport_ImportModule("ctpipe._errors");
    PyObject *kind = errors ? PyObject_CallMethod(errors, "for_status", "i", error->status) : NULL;
    PyObject *message = kind ? py_text(error->message) : NULL;
    if (message)
        PyErr_SetObject(kind, message);
    Py_XDECREF(message);
    Py_XDECREF(kind);
    Py_XDECREF(errors);
    return NULL;
}

PyObject *py_grid(const ctpipe_grid *grid) {
    return PyBytes_FromStringAndSize((const char *)grid, sizeof *grid);
}

int py_to_grid(PyObject *bytes, void *grid) {
    if (!PyBytes_Check(bytes) || PyBytes_Size(bytes) != sizeof(ctpipe_grid)) {
        PyErr_SetString(PyExc_TypeError, "expected the bytes of a ctpipe_grid");
        return 0;
    }
    memcpy(grid, PyBytes_AsString(bytes), sizeof(ctpipe_grid));
    return 1;
}

PyObject *py_push(PyObject *list, PyObject *item) {
    if (!list || !item || PyList_Append(list, item) != 0)
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

void py_free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *map_points(PyObject *module, PyObject *arguments) {
    ctpipe_grid grid;
    PyObject *points;
    int to_index;
    if (!PyArg_ParseTuple(arguments, "O&Yp", py_to_grid, &grid, &points, &to_index))
        return NULL;
    (to_index ? ctpipe_grid_to_index
              : ctpipe_grid_to_world)(&grid, (double *)PyByteArray_AsString(points),
                                      (size_t)PyByteArray_Size(points) / sizeof(double[3]));
    Py_RETURN_NONE;
}

static PyObject *usable_cores(PyObject *module, PyObject *unused) {
    return PyLong_FromLong(ctpipe_usable_cores());
}

static PyObject *usable_memory(PyObject *module, PyObject *unused) {
    return PyLong_FromSize_t(ctpipe_usable_memory());
}

static PyMethodDef functions[] = {{"map_points", map_points, METH_VARARGS, NULL},
                                  {"usable_cores", usable_cores, METH_NOARGS, NULL},
                                  {"usable_memory", usable_memory, METH_NOARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ctpipe._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    PyObject *context_type = module ? PyType_FromSpec(&py_context_spec) : NULL;
    py_array_type = context_type ? PyType_FromSpec(&py_array_spec) : NULL;
    if (!py_array_type || PyModule_AddObjectRef(module, "Context", context_type) != 0 ||
        PyModule_AddObjectRef(module, "Array", py_array_type) != 0 ||
        PyModule_AddStringConstant(module, "version", ctpipe_version()) != 0 ||
        PyModule_AddStringConstant(module, "features", ctpipe_features()) != 0)
        Py_CLEAR(module);
    Py_XDECREF(context_type);
    return module;
}
