//===- LoopPasses.h - Passes for loops --------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_LOOPPASSES_H
#define TDM_LOOPPASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::tdm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "TDM/LoopPasses.h.inc"

} // namespace mlir::tdm

#endif // TDM_LOOPPASSES_H
