//===- AtomPasses.h - Passes for tiled atoms --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_ATOMPASSES_H
#define TDM_ATOMPASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::tdm {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "TDM/AtomPasses.h.inc"

} // namespace mlir::tdm

#endif // TDM_ATOMPASSES_H
