//===- TDMDialect.cpp - TDM dialect, types and attributes -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/TDMDialect.h"

#include "TDM/AtomSyntax.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tdm;

#include "TDM/TDMDialect.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "TDM/TDMAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "TDM/TDMTypes.cpp.inc"

void TDMDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "TDM/TDMAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "TDM/TDMTypes.cpp.inc"
      >();
  registerDescriptorOps();
  registerAtomOps();
  registerLoopOps();
}
