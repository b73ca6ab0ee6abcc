#include <Python.h>

#include "square.h"

static PyObject* square(PyObject*, PyObject* number) {
  double value = PyFloat_AsDouble(number);
  if (PyErr_Occurred()) return nullptr;
  if (const char* error = square_on_gpu(&value)) {
    return PyErr_Format(PyExc_RuntimeError, "%s", error);
  }
  return PyFloat_FromDouble(value);
}

static PyMethodDef methods[] = {{"square", square, METH_O, "Squares a number on the GPU."}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny_ops", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_tiny_ops() { return PyModule_Create(&definition); }
