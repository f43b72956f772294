//===- ExpandAtoms.cpp - Run-time arguments of atoms ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "TDM/IR/AtomOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_EXPANDATOMSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

using Axis = AtomGeometry::Axis;

static Value checkAllBounds(ImplicitLocOpBuilder &b, Value atom,
                            const AtomGeometry &geometry) {
  SmallVector<int64_t> flags;
  for (const Axis &axis : geometry.axes)
    flags.push_back(axis.isCheckable());
  return SetAtomStateOp::create(
      b, atom, /*boundary_check=*/ValueRange(), DenseI64ArrayAttr(),
      /*boundary_check_axes=*/ValueRange(), b.getDenseI64ArrayAttr(flags),
      /*atomic_barrier_addr=*/Value(), /*workgroup_mask=*/Value(),
      /*early_timeout=*/Value());
}

template <typename MakeTiledAtomOp>
static void expand(MakeTiledAtomOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  AtomType type = op.getAtom().getType();
  AtomGeometry geometry = type.getGeometry();
  auto recast = [&](Value elements) {
    return b.createOrFold<arith::DivUIOp>(
        elements, arith::ConstantIndexOp::create(b, geometry.recastRatio));
  };

  // An axis with anything dynamic has only one mode.
  auto tensor = memref::ExtractStridedMetadataOp::create(b, op.getTensor());
  SmallVector<Value> extents, strides;
  for (const Axis &axis : geometry.axes) {
    unsigned mode = axis.terms.front().mode;
    Value extent = tensor.getSizes()[mode];
    if (ShapedType::isDynamic(axis.extent))
      extents.push_back(&axis == &geometry.axes.back() ? recast(extent)
                                                       : extent);
    if (ShapedType::isDynamic(axis.stride))
      strides.push_back(recast(tensor.getStrides()[mode]));
  }

  Value base = createGlobalAddress(b, op.getLoc(), op.getTensor());
  auto made = MakeAtomOp::create(b, type, op.getCoords().getType(), base,
                                 extents, strides);
  Value atom = made.getAtom();
  if (op.getInitBoundaryCheck())
    atom = checkAllBounds(b, atom, geometry);
  op->replaceAllUsesWith(ValueRange{atom, made.getCoords()});
  op.erase();
}

static void normalize(SetAtomStateOp op) {
  if (!op.getStaticBoundaryCheck())
    return;
  SmallVector<OpFoldResult> ofModes = getMixedValues(
      *op.getStaticBoundaryCheck(), op.getBoundaryCheck(), op.getContext());
  // Modes meet only on a shared axis, where the verifier wants all flags 0.
  SmallVector<OpFoldResult> ofAxes;
  AtomGeometry geometry = op.getAtom().getType().getGeometry();
  for (const Axis &axis : geometry.axes)
    ofAxes.push_back(ofModes[axis.terms.front().mode]);

  auto [constants, values] = decomposeMixedValues(ofAxes);
  op.setStaticBoundaryCheckAxes(ArrayRef(constants));
  op.getBoundaryCheckAxesMutable().assign(values);
  op.removeStaticBoundaryCheckAttr();
  op.getBoundaryCheckMutable().clear();
}

namespace {
struct ExpandAtomsPass : tdm::impl::ExpandAtomsPassBase<ExpandAtomsPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (auto load = dyn_cast<MakeTiledLoadAtomOp>(op))
        expand(load);
      else if (auto store = dyn_cast<MakeTiledStoreAtomOp>(op))
        expand(store);
      else if (auto state = dyn_cast<SetAtomStateOp>(op))
        normalize(state);
    });
  }
};
} // namespace
