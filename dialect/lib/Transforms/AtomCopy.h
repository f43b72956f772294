//===- AtomCopy.h - The transfers of a copy ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_ATOMCOPY_H
#define TDM_TRANSFORMS_ATOMCOPY_H

#include "AtomValues.h"

namespace mlir::tdm {

/// Builds the descriptors and transfers of one wave's share of the tile at
/// `origin`. The share starts at `ldsAddress`, with the tile's instruction
/// number `firstInstruction`.
void emitCopy(IndexBuilder &b, AtomType atom, const AtomState &state,
              Value ldsAddress, ValueRange origin, Value firstInstruction);

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_ATOMCOPY_H
