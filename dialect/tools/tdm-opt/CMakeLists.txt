add_executable(tdm-opt tdm-opt.cpp)
llvm_update_compile_flags(tdm-opt)
target_link_libraries(tdm-opt PRIVATE MLIRTDMPipelines)
mlir_target_link_libraries(tdm-opt PRIVATE
  MLIROptLib
  MLIRRegisterAllDialects
  MLIRRegisterAllExtensions
  MLIRRegisterAllPasses
  MLIRToLLVMIRTranslationRegistration
)
set_target_properties(tdm-opt PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${LLVM_RUNTIME_OUTPUT_INTDIR}")
# An RPATH that is replaced on install leaves a gap as long as the build's path in the binary.
if(CMAKE_INSTALL_RPATH MATCHES "ORIGIN")
  set_target_properties(tdm-opt PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()

install(TARGETS tdm-opt)
