add_mlir_dialect(TDMOps tdm)

set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name TDM)
add_public_tablegen_target(MLIRTDMPassesIncGen)
