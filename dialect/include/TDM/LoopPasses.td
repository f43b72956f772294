//===- LoopPasses.td - Passes for loops --------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_LOOPPASSES_TD
#define TDM_LOOPPASSES_TD

include "mlir/Pass/PassBase.td"

#endif // TDM_LOOPPASSES_TD
