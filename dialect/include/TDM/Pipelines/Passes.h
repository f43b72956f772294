//===- Passes.h - TDM pipelines ---------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_PIPELINES_PASSES_H
#define TDM_PIPELINES_PASSES_H

namespace mlir::tdm {

/// Registers `tdm-lower` and `tdm-to-binary`.
void registerTDMPipelines();

} // namespace mlir::tdm

#endif // TDM_PIPELINES_PASSES_H
