add_library(MLIRTDM STATIC
  CheckChip.cpp
  DescriptorsToLLVM.cpp
  ExpandDescriptors.cpp
  Limits.cpp
  LowerVectors.cpp
  Pipelines.cpp
  TDMDialect.cpp
  TDMOps.cpp
  TDMToROCDL.cpp
)
add_subdirectory(Atoms)
add_subdirectory(Loops)

add_dependencies(MLIRTDM MLIRTDMIncGen)
llvm_update_compile_flags(MLIRTDM)

# Only the shared libraries: a static archive beside them would register a
# second copy of its dialects and options.
target_link_libraries(MLIRTDM PUBLIC MLIR LLVM)
