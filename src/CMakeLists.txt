find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(manymat_core OBJECT
  c_api.cpp
  ops/apply_q.cpp
  ops/call.cpp
  ops/call_counts.cpp
  ops/cholesky.cpp
  ops/cholesky_solve.cpp
  ops/factor_store.cpp
  ops/lu_factor.cpp
  ops/lu_solve.cpp
  ops/matmul.cpp
  ops/qr.cpp
  ops/ragged.cpp
  ops/solve_triangular.cpp
  ops/system.cpp
  ops/vecdot.cpp
  routing/architectures.cpp
  routing/backends.cpp
  routing/card.cpp
  routing/cost_file.cpp
  routing/costs.cpp
  routing/describe.cpp
  routing/router.cpp
  tuning/check.cpp
  tuning/replacement.cpp
  tuning/timing.cpp
  tuning/trial.cpp
  tuning/tune.cpp
  vendor/cublas_shaped.cpp
  vendor/library.cpp
  vendor/roc.cpp
  vendor/session.cpp
  vendor/vendor.cpp
  cpu/threads.cpp
  cpu/transfer_plan.cpp)
target_include_directories(manymat_core PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)

# The data files that are part of the library.
list(TRANSFORM MANYMAT_ARCHITECTURE_ROWS REPLACE "(.+),(.+),(.+),(.+)" "{\"\\1\", \\2, \\3, \"\\4\"},\n"
     OUTPUT_VARIABLE rows)
string(CONCAT rows ${rows})
file(CONFIGURE OUTPUT data/architectures.inc CONTENT "${rows}")
file(READ routing/h100.costs costs)
file(CONFIGURE OUTPUT data/h100.inc CONTENT "R\"costs(${costs})costs\"")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS routing/h100.costs)
target_include_directories(manymat_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/data)

target_compile_definitions(manymat_core PRIVATE MANYMAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(manymat_core PUBLIC OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# The narrowest instruction set is linked first: of an inline function that several of them
# compiled, the linker keeps the first copy, and that one must run on every CPU.
set(cpu_objects $<TARGET_OBJECTS:manymat_core>)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
if(NOT MANYMAT_SANITIZE)
  set(optimisation $<$<CONFIG:Release>:-O2> -fpeel-loops)
endif()
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
foreach(name IN LISTS instruction_sets)
  if(name IN_LIST MANYMAT_INSTRUCTION_SETS)
    manymat_add_kernels(manymat_${name} cpu ${name} CXX)
    target_sources(manymat_${name} PRIVATE cpu/interleave.cpp cpu/traffic.cpp)
    target_compile_definitions(manymat_${name} PRIVATE MANYMAT_ISA_${name})
    target_compile_options(manymat_${name} PRIVATE
      ${flags_${name}} ${optimisation} -ffp-contract=off -fno-math-errno -Wno-psabi -Wno-array-bounds -Wno-maybe-uninitialized)
    string(TOUPPER ${name} upper_name)
    target_compile_definitions(manymat_core PRIVATE MANYMAT_HAS_${upper_name})
    list(APPEND cpu_objects $<TARGET_OBJECTS:manymat_${name}>)
  endif()
endforeach()

add_library(manymat SHARED ${cpu_objects})
add_library(manymat::manymat ALIAS manymat)
target_include_directories(manymat PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(manymat INTERFACE cxx_std_20)
target_link_libraries(manymat PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

# The same code with its internal symbols in reach, for the tests.
add_library(manymat_static STATIC EXCLUDE_FROM_ALL ${cpu_objects})
target_include_directories(manymat_static PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(manymat_static PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

foreach(language IN LISTS MANYMAT_GPU_BACKENDS)
  string(TOLOWER ${language} name)
  manymat_add_kernels(manymat_${name}_kernels gpu ${name} ${language})
  # One copy per platform, since a source file has one language.
  set(device_source ${PROJECT_BINARY_DIR}/kernels/${name}/device.cpp)
  file(CONFIGURE OUTPUT ${device_source} CONTENT "#include \"gpu/device.cpp\"\n")
  set_source_files_properties(${device_source} PROPERTIES LANGUAGE ${language}
    COMPILE_DEFINITIONS "${MANYMAT_${language}_DEFINITIONS}")
  target_sources(manymat_${name}_kernels PRIVATE ${device_source})
  target_compile_options(manymat_${name}_kernels PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all>")
  add_library(manymat_${name} MODULE)
  set_target_properties(manymat_${name} PROPERTIES LINKER_LANGUAGE ${language})
  target_link_libraries(manymat_${name} PRIVATE manymat_${name}_kernels)
  install(TARGETS manymat_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endforeach()

install(TARGETS manymat)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
