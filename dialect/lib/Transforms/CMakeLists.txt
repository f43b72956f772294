add_tdm_library(MLIRTDMTransforms
  AtomCopy.cpp
  CheckChip.cpp
  CheckLowered.cpp
  ClusterAttr.cpp
  ExpandAtoms.cpp
  ExpandDescriptors.cpp
  ExpandIteration.cpp
  GuardDescriptors.cpp
  HoistDescriptors.cpp
  Induction.cpp
  LowerAsserts.cpp
  LowerAtoms.cpp
  LowerCollectives.cpp
  LowerIds.cpp
  LowerMath.cpp
  LowerVectors.cpp
  PlaceAllocas.cpp
  ProtectMasks.cpp
  RecordSizeMultiples.cpp
)

target_link_libraries(MLIRTDMTransforms PUBLIC MLIRTDMDialect)
mlir_target_link_libraries(MLIRTDMTransforms PUBLIC
  MLIRArithDialect
  MLIRArithUtils
  MLIRControlFlowDialect
  MLIRGPUUtils
  MLIRLLVMCommonConversion
  MLIRLLVMDialect
  MLIRMathDialect
  MLIRMathToROCDL
  MLIRMemRefDialect
  MLIRPass
  MLIRROCDLDialect
  MLIRSCFDialect
  MLIRSCFTransforms
  MLIRTransformUtils
  MLIRUBDialect
  MLIRVectorDialect
  MLIRVectorTransforms
)
if(NOT LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(MLIRTDMTransforms PUBLIC LLVMTargetParser)
endif()
