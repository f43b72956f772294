add_tdm_library(MLIRTDMToROCDL
  DescriptorsToLLVM.cpp
  TDMToROCDL.cpp
  UpdatesToLLVM.cpp
)

target_link_libraries(MLIRTDMToROCDL PUBLIC MLIRTDMDialect)
mlir_target_link_libraries(MLIRTDMToROCDL PUBLIC
  MLIRAMDGPUToROCDL
  MLIRConvertToLLVMInterface
  MLIRLLVMCommonConversion
  MLIRPass
  MLIRROCDLDialect
  MLIRTransformUtils
)
