include(FetchContent)
FetchContent_Declare(GTest
  GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.15.2 GIT_SHALLOW ON
  FIND_PACKAGE_ARGS)
set(INSTALL_GTEST OFF)
FetchContent_MakeAvailable(GTest)
include(${PROJECT_SOURCE_DIR}/cmake/OpenBlas.cmake)

# The reference arithmetic is in long double, which the sanitizers would make the slowest part.
add_library(manymat_test_support STATIC
  contract/cases.cpp
  support/array.cpp
  support/lapack.cpp
  support/matrices.cpp
  support/matrix_types.cpp
  support/ratios.cpp
  support/runner.cpp
  support/target.cpp)
target_include_directories(manymat_test_support PUBLIC .)
target_link_libraries(manymat_test_support PUBLIC manymat_static GTest::gmock_main PRIVATE openblas)
target_compile_options(manymat_test_support PRIVATE -O2 -fno-sanitize=all)

add_executable(manymat_tests
  contract/batch_test.cpp
  contract/layout_test.cpp
  contract/threads_test.cpp
  interfaces/c_api_test.cpp
  interfaces/c_program.c
  interfaces/errors_test.cpp
  ops/apply_q_test.cpp
  ops/cholesky_solve_test.cpp
  ops/cholesky_test.cpp
  ops/det_test.cpp
  ops/half_test.cpp
  ops/inv_test.cpp
  ops/lu_factor_test.cpp
  ops/lu_solve_test.cpp
  ops/matmul_test.cpp
  ops/medium_test.cpp
  ops/qr_test.cpp
  ops/ragged_test.cpp
  ops/solve_test.cpp
  ops/solve_triangular_test.cpp
  routing/architectures_test.cpp
  routing/cost_file_test.cpp)
target_link_libraries(manymat_tests PRIVATE manymat_test_support)
target_compile_options(manymat_tests PRIVATE -O0 -fno-sanitize=all)
set_target_properties(manymat_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

if(MANYMAT_XLA_HEADERS)
  target_sources(manymat_tests PRIVATE interfaces/xla_test.cpp)
  target_link_libraries(manymat_tests PRIVATE manymat_xla_handlers)
endif()

if("CUDA" IN_LIST MANYMAT_GPU_BACKENDS)
  target_compile_definitions(manymat_test_support PRIVATE MANYMAT_TEST_CUDA)
  target_link_libraries(manymat_test_support PUBLIC CUDA::cudart_static)
  target_sources(manymat_tests PRIVATE contract/stream_test.cpp)
endif()

# The executor takes the place of a HIP back end.
if("HIP" IN_LIST MANYMAT_GPU_BACKENDS AND NOT MANYMAT_SANITIZE)
  target_compile_definitions(manymat_test_support PRIVATE MANYMAT_TEST_HIP)
endif()

if(MANYMAT_SANITIZE)
  manymat_add_kernels(manymat_executor gpu executor CXX)
  target_sources(manymat_executor PRIVATE executor/executor.cpp executor/executor_test.cpp
    executor/runtime.cpp)
  set(doubles_folder ${PROJECT_BINARY_DIR}/doubles)
  target_include_directories(manymat_executor PRIVATE .)
  target_compile_definitions(manymat_executor PRIVATE MANYMAT_PLATFORM_HEADER="executor/platform.hpp"
    MANYMAT_DOUBLES_FOLDER="${doubles_folder}")
  target_link_libraries(manymat_executor PRIVATE GTest::gtest)
  set_source_files_properties(executor/executor.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")
  target_compile_definitions(manymat_test_support PRIVATE MANYMAT_TEST_EXECUTOR)
  add_subdirectory(vendor)
  target_sources(manymat_tests PRIVATE routing/router_test.cpp vendor/vendor_test.cpp)
  target_link_libraries(manymat_tests PRIVATE manymat_executor manymat_spy)
endif()

# The stand-ins for AMD's libraries are slow. One of their four routes serves the ops that are made
# of others, and two types the contract.
set(repeats "")
foreach(suite Solve Inv Det ApplyQ Ragged Medium)
  string(APPEND repeats "*/${suite}.*/hipblas_doubles*:*/${suite}.*doubles_single*:")
endforeach()
foreach(suite Batches Layouts)
  string(APPEND repeats "*/${suite}.*doubles*_float64:*/${suite}.*doubles*_complex64:")
endforeach()

# A process for each type, so that its back ends share the matrices that it makes. The longest start
# first, so that no core waits at the end.
foreach(type float32 complex128 complex64 float64)
  if(type IN_LIST MANYMAT_TYPES)
    add_test(NAME ${type} COMMAND manymat_tests --gtest_brief=1 --gtest_filter=*_${type}-${repeats})
  endif()
endforeach()
add_test(NAME half COMMAND manymat_tests --gtest_brief=1 --gtest_filter=Half/*)
add_test(NAME interfaces COMMAND manymat_tests --gtest_brief=1 --gtest_filter=-Targets/*:Half/*)
