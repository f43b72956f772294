//===- Dialect.cpp - C API of the TDM dialect -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM-c/Dialect.h"

#include "TDM/AtomPasses.h"
#include "TDM/LoopPasses.h"
#include "TDM/Passes.h"
#include "TDM/TDMDialect.h"
#include "mlir/CAPI/Registration.h"

using namespace mlir;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(TDM, tdm, tdm::TDMDialect)

void mlirTDMRegisterDialect(MlirDialectRegistry registry) {
  unwrap(registry)->insert<tdm::TDMDialect>();
  tdm::registerConvertTDMToLLVMInterface(*unwrap(registry));
}

void mlirTDMRegisterPasses() {
  tdm::registerTDMPasses();
  tdm::registerTDMAtomPasses();
  tdm::registerTDMLoopPasses();
  tdm::registerTDMPipelines();
}
