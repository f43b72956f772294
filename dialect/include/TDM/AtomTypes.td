//===- AtomTypes.td - Types of tiled atoms -----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_ATOMTYPES_TD
#define TDM_ATOMTYPES_TD

include "TDM/TDMBase.td"

#endif // TDM_ATOMTYPES_TD
