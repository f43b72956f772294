//===- Dialect.h - C API of the TDM dialect -----------------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_C_DIALECT_H
#define TDM_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(TDM, tdm);

/// Adds the dialect, and the interface through which it is lowered.
MLIR_CAPI_EXPORTED void mlirTDMRegisterDialect(MlirDialectRegistry registry);

/// Registers every TDM pass, and the pipelines `tdm-lower` and `tdm-to-binary`.
MLIR_CAPI_EXPORTED void mlirTDMRegisterPasses(void);

#ifdef __cplusplus
}
#endif

#endif // TDM_C_DIALECT_H
