set(LLVM_TARGET_DEFINITIONS TDMTypes.td)
mlir_tablegen(TDMDialect.h.inc -gen-dialect-decls -dialect=tdm)
mlir_tablegen(TDMDialect.cpp.inc -gen-dialect-defs -dialect=tdm)
mlir_tablegen(TDMAttrs.h.inc -gen-attrdef-decls -attrdefs-dialect=tdm)
mlir_tablegen(TDMAttrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=tdm)
mlir_tablegen(TDMTypes.h.inc -gen-typedef-decls -typedefs-dialect=tdm)
mlir_tablegen(TDMTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=tdm)

# Each family of operations has outputs of its own, so that an edit to one does
# not recompile the others.
foreach(family TDM Atom Loop)
  set(LLVM_TARGET_DEFINITIONS ${family}Ops.td)
  mlir_tablegen(${family}Ops.h.inc -gen-op-decls)
  mlir_tablegen(${family}Ops.cpp.inc -gen-op-defs)
endforeach()

add_public_tablegen_target(MLIRTDMDialectIncGen)
