//===- LoopOps.cpp - Operations for loops ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/LoopOps.h"

using namespace mlir;
using namespace mlir::tdm;

#define GET_OP_CLASSES
#include "TDM/LoopOps.cpp.inc"

void TDMDialect::registerLoopOps() {
  addOperations<
#define GET_OP_LIST
#include "TDM/LoopOps.cpp.inc"
      >();
}
