# Built only when something links to it.
add_library(MLIRCAPITDM STATIC EXCLUDE_FROM_ALL Dialect.cpp)
llvm_update_compile_flags(MLIRCAPITDM)
target_link_libraries(MLIRCAPITDM PUBLIC MLIRTDM)
