//===- Induction.h - How values change in an scf.for ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_INDUCTION_H
#define TDM_TRANSFORMS_INDUCTION_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/DenseMap.h"

namespace mlir::tdm {

/// Finds the values of one loop that stay the same or change by a fixed amount.
/// Questions leave the IR alone; `hoist` and `materialize` change it.
class Induction {
public:
  /// In step n, a linear value is `first + n * increment`, modulo 2^64.
  struct Line {
    Value first;
    Value increment;
  };

  explicit Induction(scf::ForOp loop) : loop(loop), b(loop.getLoc(), loop) {}

  /// Whether `value` could be computed before the loop, even if that never ran.
  bool isInvariant(Value value);

  /// Whether `value` has 64 bits and provably follows a line.
  bool isLinear(Value value);

  /// Moves what computes an invariant value before the loop, and returns it.
  Value hoist(Value value);

  /// Computes the line of a linear value before the loop, in i64.
  Line materialize(Value value);

private:
  bool isCounter(Value value);
  bool provesLinear(Value value);
  Line buildLine(Value value);
  Value findIncrement(Value value);
  Value toI64(Value value);

  scf::ForOp loop;
  ImplicitLocOpBuilder b;
  DenseMap<Value, bool> invariant, linear;
  DenseMap<Value, Line> lines;
};

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_INDUCTION_H
