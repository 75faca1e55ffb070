add_library(manymat_xla_handlers OBJECT call.cpp handlers.cpp thread_pool.cpp)
target_include_directories(manymat_xla_handlers PRIVATE .. ${PROJECT_SOURCE_DIR}/include)
target_include_directories(manymat_xla_handlers SYSTEM PUBLIC ${MANYMAT_XLA_HEADERS})

add_library(manymat_xla SHARED)
target_link_libraries(manymat_xla PRIVATE manymat_xla_handlers PUBLIC manymat)
set_target_properties(manymat_xla PROPERTIES INSTALL_RPATH "$ORIGIN")
install(TARGETS manymat_xla)
