add_tdm_library(MLIRTDMTransforms
  AtomCopy.cpp
  CheckChip.cpp
  ClusterAttr.cpp
  ExpandAtoms.cpp
  ExpandDescriptors.cpp
  ExpandIteration.cpp
  GuardDescriptors.cpp
  HoistDescriptors.cpp
  Induction.cpp
  LowerAtoms.cpp
  LowerVectors.cpp
  RecordSizeMultiples.cpp
)

target_link_libraries(MLIRTDMTransforms PUBLIC MLIRTDMDialect)
mlir_target_link_libraries(MLIRTDMTransforms PUBLIC
  MLIRArithDialect
  MLIRLLVMDialect
  MLIRMemRefDialect
  MLIRPass
  MLIRSCFDialect
  MLIRSCFTransforms
  MLIRTransformUtils
  MLIRVectorDialect
  MLIRVectorTransforms
)
if(NOT LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(MLIRTDMTransforms PUBLIC LLVMTargetParser)
endif()
