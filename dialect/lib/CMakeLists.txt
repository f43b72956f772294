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

# Most of each file's time would go on parsing these.
target_precompile_headers(MLIRTDM PRIVATE
  <mlir/Conversion/LLVMCommon/Pattern.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Pass/Pass.h>
)

mlir_target_link_libraries(MLIRTDM PUBLIC
  MLIRAffineToStandard
  MLIRGPUToROCDLTransforms
  MLIRGPUTransforms
  MLIRMemRefTransforms
  MLIRReconcileUnrealizedCasts
  MLIRSCFToControlFlow
  MLIRSCFTransforms
  MLIRTransforms
  MLIRVectorToSCF
  MLIRVectorTransforms
)
if(LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(MLIRTDM PUBLIC LLVM)
else()
  target_link_libraries(MLIRTDM PUBLIC LLVMTargetParser)
endif()

add_subdirectory(CAPI)
