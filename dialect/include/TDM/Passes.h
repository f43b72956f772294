//===- Passes.h - TDM passes and pipelines ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_PASSES_H
#define TDM_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;

namespace tdm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "TDM/Passes.h.inc"

/// Adds the patterns that lower TDM operations, and the conversion of
/// `!tdm.descriptor` that they rely on.
void populateTDMToROCDLConversionPatterns(LLVMTypeConverter &converter,
                                          RewritePatternSet &patterns);

/// Lets `convert-gpu-to-rocdl` lower TDM operations along with all others.
void registerConvertTDMToLLVMInterface(DialectRegistry &registry);

/// Registers `tdm-lower` and `tdm-to-binary`.
void registerTDMPipelines();

} // namespace tdm
} // namespace mlir

#endif // TDM_PASSES_H
