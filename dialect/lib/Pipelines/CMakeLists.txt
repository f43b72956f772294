add_tdm_library(MLIRTDMPipelines
  Pipelines.cpp
)

target_link_libraries(MLIRTDMPipelines PUBLIC MLIRTDMToROCDL MLIRTDMTransforms)
mlir_target_link_libraries(MLIRTDMPipelines PUBLIC
  MLIRAffineToStandard
  MLIRArithToAMDGPU
  MLIRGPUToROCDLTransforms
  MLIRGPUTransforms
  MLIRMemRefTransforms
  MLIRReconcileUnrealizedCasts
  MLIRSCFToControlFlow
  MLIRTransforms
  MLIRVectorToSCF
)
