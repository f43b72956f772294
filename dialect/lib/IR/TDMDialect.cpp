//===- TDMDialect.cpp - TDM dialect, types and attributes -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/TDMDialect.h"

#include "TDM/IR/AtomSyntax.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tdm;

#include "TDM/IR/TDMDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "TDM/IR/TDMAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "TDM/IR/TDMTypes.cpp.inc"

void TDMDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "TDM/IR/TDMAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "TDM/IR/TDMTypes.cpp.inc"
      >();
  registerDescriptorOps();
  registerAtomOps();
  registerLoopOps();
}
