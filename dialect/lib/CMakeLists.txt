add_library(MLIRTDM STATIC
  CheckChip.cpp
  Pipelines.cpp
  TDMDialect.cpp
  TDMToROCDL.cpp
)
add_dependencies(MLIRTDM MLIRTDMOpsIncGen MLIRTDMPassesIncGen)
llvm_update_compile_flags(MLIRTDM)

# Only the shared libraries: a static archive beside them would register a
# second copy of its dialects and options.
target_link_libraries(MLIRTDM PUBLIC MLIR LLVM)
