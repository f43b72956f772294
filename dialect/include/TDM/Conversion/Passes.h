//===- Passes.h - TDM conversions -------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_CONVERSION_PASSES_H
#define TDM_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;

namespace tdm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "TDM/Conversion/Passes.h.inc"

/// Adds the patterns that lower TDM operations, and the conversion of
/// `!tdm.descriptor` that they rely on.
void populateTDMToROCDLConversionPatterns(LLVMTypeConverter &converter,
                                          RewritePatternSet &patterns);

/// Lets `convert-gpu-to-rocdl` lower TDM operations along with all others.
void registerConvertTDMToLLVMInterface(DialectRegistry &registry);

} // namespace tdm
} // namespace mlir

#endif // TDM_CONVERSION_PASSES_H
