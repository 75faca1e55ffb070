#pragma once

#include <nanobind/nanobind.h>

namespace manymat::python {

void define_ops(nanobind::module_& module);
void define_ragged_ops(nanobind::module_& module);
void define_torch_kernels(nanobind::module_& module);

}  // namespace manymat::python
