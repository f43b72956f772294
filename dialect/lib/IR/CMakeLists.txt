add_tdm_library(MLIRTDMDialect
  AtomGeometry.cpp
  AtomOps.cpp
  AtomTypes.cpp
  Limits.cpp
  LoopOps.cpp
  TDMDialect.cpp
  TDMOps.cpp
)

mlir_target_link_libraries(MLIRTDMDialect PUBLIC
  MLIRDialectUtils
  MLIRGPUDialect
  MLIRIR
  MLIRInferTypeOpInterface
  MLIRSideEffectInterfaces
  MLIRViewLikeInterface
)
if(LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(MLIRTDMDialect PUBLIC LLVM)
endif()

# Most of each file's time would go on parsing these, here and in the other libraries.
target_precompile_headers(MLIRTDMDialect PRIVATE
  <mlir/Conversion/LLVMCommon/Pattern.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Pass/Pass.h>
)
