# manymat_add_kernels(<library> <cpu|gpu> <namespace> <CXX|CUDA|HIP>)
#
# Makes an object library of one target's kernels, with a generated source per op and type, and
# `manymat::<namespace>::backend()`, the table that lists them.
function(manymat_add_kernels library family namespace language)
  set(scalar_float32 float)
  set(scalar_float64 double)
  set(scalar_complex64 Complex<float>)
  set(scalar_complex128 Complex<double>)
  set(problem_matmul MatmulProblem)
  set(problem_cholesky CholeskyProblem)
  set(problem_lu LuProblem)
  set(problem_solve SolveProblem)
  set(problem_qr QrProblem)

  set(directory ${PROJECT_BINARY_DIR}/kernels/${namespace})
  set(sources ${directory}/table.cpp)
  set(entries "")
  set(declarations "")
  foreach(op IN LISTS MANYMAT_OPS)
    string(APPEND declarations
           "template <class T>\nStatus run(const ${problem_${op}}&, const Context&);\n")
    foreach(type IN LISTS MANYMAT_TYPES)
      set(scalar ${scalar_${type}})
      set(problem ${problem_${op}})
      set(source ${directory}/${op}_${type}.cpp)
      configure_file(${PROJECT_SOURCE_DIR}/cmake/kernel.cpp.in ${source} @ONLY)
      list(APPEND sources ${source})
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${op})
      string(APPEND entries "  add<${problem}, ${scalar}>(table, DataType::${type});\n")
    endforeach()
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/kernel_table.cpp.in ${directory}/table.cpp @ONLY)

  set_source_files_properties(${sources} PROPERTIES LANGUAGE ${language})
  add_library(${library} OBJECT ${sources})
  # A host compiler spends seconds on the headers, so an op's types share a unit.
  if(language STREQUAL "CXX")
    set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endif()
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${library} PRIVATE MANYMAT_TARGET=${namespace}
    $<$<STREQUAL:${family},gpu>:MANYMAT_GPU>)
endfunction()
