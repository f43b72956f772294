# Adds mlir.dialects.tdm to the toolchain's own bindings. `mlir` is a namespace
# package, so the two folders only have to be on the same PYTHONPATH.
set(destination python_packages/mlir_core/mlir)

include(MLIRDetectPythonEnv)
mlir_configure_python_dev_packages()
find_library(TDM_MLIR_PYTHON_CAPI MLIRPythonCAPI REQUIRED NO_DEFAULT_PATH
  PATHS "${MLIR_INSTALL_PREFIX}/${destination}/_mlir_libs")

# One family at a time, as for C++: whether an operation infers its result types
# depends on what else TableGen has read.
set(LLVM_TARGET_DEFINITIONS "${PROJECT_SOURCE_DIR}/include/TDM/IR/TDMOps.td")
mlir_tablegen(_tdm_ops_gen.py -gen-python-op-bindings -bind-dialect=tdm)
foreach(family Atom Loop)
  string(TOLOWER tdm_${family} name)
  set(LLVM_TARGET_DEFINITIONS "${PROJECT_SOURCE_DIR}/include/TDM/IR/${family}Ops.td")
  mlir_tablegen(_${name}_ops_gen.py -gen-python-op-bindings -bind-dialect=tdm
    -dialect-extension=${name})
endforeach()
add_public_tablegen_target(TDMPythonOpsGen)

nanobind_add_module(_tdm TDMExtension.cpp)
add_dependencies(_tdm TDMPythonOpsGen)
target_compile_definitions(_tdm PRIVATE MLIR_PYTHON_PACKAGE_PREFIX=mlir.)

# The bindings come first. If MLIR's libraries are static, they hold the copy
# that Python uses, and an archive may add only what that copy lacks.
target_link_libraries(_tdm PRIVATE "${TDM_MLIR_PYTHON_CAPI}" MLIRCAPITDM)

# LLVM's flags forbid undefined symbols, but Python's are left to the loader.
target_link_options(_tdm PRIVATE LINKER:-z,undefs)

install(TARGETS _tdm LIBRARY DESTINATION ${destination}/dialects)
install(FILES mlir/dialects/tdm.py ${TABLEGEN_OUTPUT} DESTINATION ${destination}/dialects)
