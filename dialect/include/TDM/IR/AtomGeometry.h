//===- AtomGeometry.h - The shape of a tiled copy ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_ATOMGEOMETRY_H
#define TDM_IR_ATOMGEOMETRY_H

#include "mlir/IR/Diagnostics.h"

namespace mlir::tdm {

/// One leaf of a shape:stride layout, or one dimension of a memref.
struct Mode {
  int64_t size;
  int64_t stride;
};

/// What a tiled atom is derived from.
struct AtomRequest {
  bool isStore;
  /// Sizes and strides may be `ShapedType::kDynamic`.
  SmallVector<Mode> tensor;
  /// The leaves of a valid layout.
  SmallVector<Mode> lds;
  ArrayRef<int64_t> tiler;
  int64_t numWarps;
  int64_t elementBits;
  int64_t internalBits;
};

/// How a tile is cut into instructions, and what their descriptors share.
struct AtomGeometry {
  /// Takes `size` steps of `step` elements along a mode of the tensor.
  struct Leg {
    int64_t size;
    unsigned mode;
    int64_t step;
  };

  /// A dimension of the descriptor. It counts elements after the recast.
  struct Axis {
    /// The coordinate is the sum of `scale` times that of `mode`.
    struct Term {
      unsigned mode;
      int64_t extent;
      int64_t scale = 1;
    };
    /// The box runs along the first. The innermost axis ends with the modes
    /// that move no address, at a scale of 0, for their bounds to be checked.
    SmallVector<Term, 1> terms;
    int64_t box;
    int64_t extent;
    int64_t stride;
  };

  /// The hardware's iteration: `count` boxes, `step` apart along `mode`. From
  /// the start of the first to the end of the last, they span `reach`.
  struct Passes {
    int64_t count = 1;
    unsigned mode = 0;
    int64_t step = 0;
    int64_t reach = 0;
  };

  /// The tile in gap-free LDS order, fastest leg first.
  SmallVector<Leg> walk;
  /// Outermost first.
  SmallVector<Axis> axes;

  /// The tensor's elements in one of the descriptor's, and its size.
  int64_t recastRatio = 1;
  int64_t elementBytes = 0;

  /// These count the tensor's elements. Without padding, the first two are 0.
  int64_t padInterval = 0;
  int64_t padAmount = 0;
  int64_t ldsSpan = 0;
  int64_t boxSize = 0;

  Passes passes;
  int64_t instructionsPerWarp = 1;

  int64_t getInstructionSize() const { return boxSize * passes.count; }

  /// The bytes of LDS between the starts of two successive instructions.
  int64_t getInstructionPitch() const;

  /// The position in `axes` of the one that `mode` moves along, if any.
  std::optional<unsigned> findAxis(unsigned mode) const;

  /// How many extents of modes, and strides of axes, are left to run time.
  size_t countDynamicExtents() const;
  size_t countDynamicStrides() const;
};

/// Derives the geometry, or reports why the hardware cannot make this copy.
FailureOr<AtomGeometry>
deriveAtomGeometry(const AtomRequest &request,
                   function_ref<InFlightDiagnostic()> emitError);

} // namespace mlir::tdm

#endif // TDM_IR_ATOMGEOMETRY_H
