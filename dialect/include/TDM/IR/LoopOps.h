//===- LoopOps.h - Operations for loops -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_LOOPOPS_H
#define TDM_IR_LOOPOPS_H

#include "TDM/IR/TDMOps.h"

#define GET_OP_CLASSES
#include "TDM/IR/LoopOps.h.inc"

#endif // TDM_IR_LOOPOPS_H
