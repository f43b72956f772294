//===- TDMTypes.td - All TDM types and attributes ----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_TDMTYPES_TD
#define TDM_IR_TDMTYPES_TD

// One parser serves the whole dialect, so these are generated together.
include "TDM/IR/TDMBase.td"
include "TDM/IR/AtomTypes.td"

#endif // TDM_IR_TDMTYPES_TD
