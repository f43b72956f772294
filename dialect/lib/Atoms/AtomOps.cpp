//===- AtomOps.cpp - Operations for tiled atoms ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/AtomOps.h"

using namespace mlir;
using namespace mlir::tdm;

#define GET_OP_CLASSES
#include "TDM/AtomOps.cpp.inc"

void TDMDialect::registerAtomOps() {
  addOperations<
#define GET_OP_LIST
#include "TDM/AtomOps.cpp.inc"
      >();
}
