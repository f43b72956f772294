//===- Passes.h - TDM transformations ---------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_PASSES_H
#define TDM_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::tdm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "TDM/Transforms/Passes.h.inc"

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_PASSES_H
