find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy
             OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

nanobind_add_module(_core STABLE_ABI NOMINSIZE arrays.cpp module.cpp ops.cpp ragged.cpp
                    result_memory.cpp stock.cpp torch/call.cpp torch/kernel.cpp torch/ops.cpp
                    views.cpp)
target_include_directories(_core PRIVATE . ..)
target_link_libraries(_core PRIVATE manymat OpenMP::OpenMP_CXX Python::NumPy)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
install(TARGETS _core LIBRARY DESTINATION .)

# By import, which in an isolated build finds the build's jaxlib and not the user's.
if(NOT MANYMAT_XLA_HEADERS)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import jaxlib; print(jaxlib.__path__[0], end='')"
                  OUTPUT_VARIABLE jaxlib COMMAND_ERROR_IS_FATAL ANY)
  set(MANYMAT_XLA_HEADERS ${jaxlib}/include PARENT_SCOPE)
endif()
