# The target `openblas`: LAPACK for the tests and benchmarks, from the scipy-openblas32 wheel.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import scipy_openblas32 as blas; print(blas.__path__[0], end='')"
  OUTPUT_VARIABLE openblas_root COMMAND_ERROR_IS_FATAL ANY)
add_library(openblas SHARED IMPORTED)
set_target_properties(openblas PROPERTIES
  IMPORTED_LOCATION ${openblas_root}/lib/libscipy_openblas.so
  INTERFACE_INCLUDE_DIRECTORIES ${openblas_root}/include)
