# A driver for each peer that is installed.
find_package(OpenMP REQUIRED COMPONENTS CXX)

function(add_driver name source)
  add_library(driver_${name} MODULE ${source} driver.cpp)
  target_include_directories(driver_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(driver_${name} PRIVATE OpenMP::OpenMP_CXX ${ARGN})
  message(STATUS "manymat: benchmark driver ${name}")
endfunction()

add_driver(manymat manymat.cpp manymat)

include(${PROJECT_SOURCE_DIR}/cmake/OpenBlas.cmake)
add_driver(openblas openblas.cpp openblas)

# The mkl-devel wheel installs under the Python environment's prefix.
cmake_path(GET Python_EXECUTABLE PARENT_PATH python_bin)
set(MKL_THREADING sequential)
set(MKL_INTERFACE lp64)
find_package(MKL CONFIG QUIET HINTS ${python_bin}/..)
if(MKL_FOUND)
  add_driver(mkl mkl.cpp MKL::MKL)
endif()

find_package(Eigen3 QUIET)
if(Eigen3_FOUND)
  foreach(type float double std::complex<float> std::complex<double>)
    foreach(part factors systems)
      string(MAKE_C_IDENTIFIER eigen_${part}_${type} name)
      add_driver(${name} eigen_${part}.cpp Eigen3::Eigen)
      target_compile_definitions(driver_${name} PRIVATE MANYMAT_EIGEN_TYPE=${type})
      target_compile_options(driver_${name} PRIVATE -march=native -w)
    endforeach()
  endforeach()
endif()

find_library(LIBXSMM_LIBRARY xsmm)
find_library(LIBXSMM_NO_BLAS_LIBRARY xsmmnoblas)
if(LIBXSMM_LIBRARY AND LIBXSMM_NO_BLAS_LIBRARY)
  add_driver(libxsmm libxsmm.cpp ${LIBXSMM_LIBRARY} ${LIBXSMM_NO_BLAS_LIBRARY})
endif()

if("CUDA" IN_LIST MANYMAT_GPU_BACKENDS)
  find_package(CUDAToolkit REQUIRED)
  add_driver(cublas cublas.cpp CUDA::cublas CUDA::cusolver CUDA::cudart_static)
endif()

add_executable(manymat_routing_bench routing.cpp)
target_link_libraries(manymat_routing_bench PRIVATE manymat_static)
set_target_properties(manymat_routing_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
