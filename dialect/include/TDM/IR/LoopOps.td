//===- LoopOps.td - Operations for loops -------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_LOOPOPS_TD
#define TDM_IR_LOOPOPS_TD

include "TDM/IR/IterationOps.td"
include "TDM/IR/UpdateOps.td"

#endif // TDM_IR_LOOPOPS_TD
