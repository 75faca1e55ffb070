#ifndef MANYMAT_XLA_H
#define MANYMAT_XLA_H

/* manymat's ops as XLA FFI custom calls, in libmanymat_xla. docs/frameworks.md lists each target's
 * operands, results and attributes. */

#include "manymat/export.h"
#include "xla/ffi/api/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The handler of a target, such as "manymat_solve", on "Host", "CUDA" or "ROCM". NULL if there is
 * none. */
MANYMAT_API XLA_FFI_Handler* manymat_xla_handler(const char* target, const char* platform);

/* Registers every target for one platform. Returns NULL, or the error, which the caller owns. */
MANYMAT_API XLA_FFI_Error* manymat_xla_register(const XLA_FFI_Api* api, const char* platform);

#ifdef __cplusplus
}
#endif

#endif
