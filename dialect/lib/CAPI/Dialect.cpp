//===- Dialect.cpp - C API of the TDM dialect -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM-c/Dialect.h"

#include "TDM/Conversion/Passes.h"
#include "TDM/IR/TDMDialect.h"
#include "TDM/Pipelines/Passes.h"
#include "TDM/Transforms/Passes.h"
#include "mlir/CAPI/Registration.h"

using namespace mlir;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(TDM, tdm, tdm::TDMDialect)

void mlirTDMRegisterDialect(MlirDialectRegistry registry) {
  unwrap(registry)->insert<tdm::TDMDialect>();
  tdm::registerConvertTDMToLLVMInterface(*unwrap(registry));
}

void mlirTDMRegisterPasses() {
  tdm::registerTDMTransformsPasses();
  tdm::registerTDMConversionPasses();
  tdm::registerTDMPipelines();
}
