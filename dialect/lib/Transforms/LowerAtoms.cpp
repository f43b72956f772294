//===- LowerAtoms.cpp - From atoms to descriptors -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "AtomCopy.h"
#include "AtomValues.h"
#include "TDM/IR/AtomOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERATOMSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

namespace {
struct MakeAtomLowering : OpConversionPattern<MakeAtomOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(MakeAtomOp op, OneToNOpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    AtomType type = op.getAtom().getType();
    Value off = b.integer(0, 1);
    AtomState state{op.getBase(),
                    /*barrier=*/b.integer(0, 32),
                    /*mask=*/b.integer(0, 16),
                    /*timeout=*/off,
                    SmallVector<Value>(type.getGeometry().axes.size(), off),
                    op.getExtents(),
                    op.getStrides()};
    SmallVector<Value> origin(type.getTensor().getRank(), b.index(0));
    rewriter.replaceOpWithMultiple(op, {state.pack(), origin});
    return success();
  }
};

struct SetAtomStateLowering : OpConversionPattern<SetAtomStateOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(SetAtomStateOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    auto state =
        AtomState::unpack(op.getType().getGeometry(), adaptor.getAtom());
    if (auto flags = op.getStaticBoundaryCheckAxes()) {
      auto dynamic = op.getBoundaryCheckAxes().begin();
      for (auto [check, flag] : llvm::zip_equal(state.checks, *flags))
        check = ShapedType::isDynamic(flag) ? b.isNonZero(*dynamic++)
                                            : b.integer(flag != 0, 1);
    }
    if (Value barrier = op.getAtomicBarrierAddr())
      state.barrier = createLdsAddress(b, op.getLoc(), barrier);
    if (Value mask = op.getWorkgroupMask())
      state.mask = mask;
    if (Value timeout = op.getEarlyTimeout())
      state.timeout = timeout;
    rewriter.replaceOpWithMultiple(op, {state.pack()});
    return success();
  }
};

struct TileAtLowering : OpConversionPattern<TileAtOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(TileAtOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    SmallVector<Value> origin = adaptor.getCoords();
    auto dynamic = op.getOffsets().begin();
    for (auto [start, offset] : llvm::zip_equal(origin, op.getStaticOffsets()))
      start = b.add(start, ShapedType::isDynamic(offset) ? *dynamic++
                                                         : b.index(offset));
    rewriter.replaceOpWithMultiple(op, {origin});
    return success();
  }
};

struct PartitionLowering : OpConversionPattern<PartitionOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(PartitionOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    AtomGeometry geometry = op.getAtom().getType().getGeometry();
    Value first = b.mul(getWarp(b, op), geometry.instructionsPerWarp);
    Value lds = b.advance(createLdsAddress(b, op.getLoc(), op.getLds()),
                          b.mul(first, geometry.getInstructionPitch()));
    SmallVector<Value> coords = adaptor.getTile();
    coords.push_back(first);
    rewriter.replaceOpWithMultiple(op, {SmallVector<Value>{lds}, coords});
    return success();
  }

private:
  static Value getWarp(IndexBuilder &b, PartitionOp op) {
    Value warp = b.index(0);
    LayoutAttr layout = op.getWarpLayoutAttr();
    if (!layout)
      return warp;
    SmallVector<LayoutAttr, 2> modes{layout};
    if (op.getWarpCoord().size() > 1)
      modes = layout.getOuterModes();
    for (auto [mode, coord] : llvm::zip_equal(modes, op.getWarpCoord())) {
      Value rest = coord;
      for (Mode leaf : mode.getLeaves())
        warp = b.add(warp, b.mul(b.takeDigit(rest, leaf.size), leaf.stride));
    }
    return warp;
  }
};

struct CopyLowering : OpConversionPattern<CopyOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult
  matchAndRewrite(CopyOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    IndexBuilder b(op, rewriter);
    AtomType type = op.getAtom().getType();
    AtomGeometry geometry = type.getGeometry();
    auto state = AtomState::unpack(geometry, adaptor.getAtom());
    ValueRange origin = adaptor.getCoordsShare().drop_back();
    if (failed(checkConstants(op, geometry, state, origin)))
      return failure();

    emitCopy(b, type, state, adaptor.getLdsShare().front(), origin,
             adaptor.getCoordsShare().back());
    rewriter.eraseOp(op);
    return success();
  }

private:
  /// Refuses what no verifier can see, as several operations decide it.
  static LogicalResult checkConstants(CopyOp op, const AtomGeometry &geometry,
                                      const AtomState &state,
                                      ValueRange origin) {
    if (isZeroInteger(state.mask) &&
        getConstantIntValue(state.timeout).value_or(0))
      return op.emitOpError(
          "early_timeout needs a workgroup_mask other than 0");
    Value column = origin[geometry.axes.back().terms.front().mode];
    int64_t start = getConstantIntValue(column).value_or(0);
    if (start % geometry.recastRatio != 0)
      return op.emitOpError("contiguous coordinate ")
             << start << " is not a multiple of the recast ratio "
             << geometry.recastRatio;
    return success();
  }
};

struct LowerAtomsPass : tdm::impl::LowerAtomsPassBase<LowerAtomsPass> {
  void runOnOperation() override {
    AtomTypeConverter converter;
    if (getOperation()->walk(checkExpanded).wasInterrupted())
      return signalPassFailure();

    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([&](Operation *op) {
      return converter.isLegal(op) &&
             llvm::all_of(op->getRegions(), [&](Region &region) {
               return converter.isLegal(&region);
             });
    });
    RewritePatternSet patterns(&getContext());
    patterns.add<CopyLowering, MakeAtomLowering, PartitionLowering,
                 SetAtomStateLowering, TileAtLowering>(converter,
                                                       &getContext());
    scf::populateSCFStructuralTypeConversions(converter, patterns);
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }

private:
  static WalkResult checkExpanded(Operation *op) {
    auto state = dyn_cast<SetAtomStateOp>(op);
    if (state && state.getStaticBoundaryCheck())
      return op->emitOpError("still has boundary_check; run tdm-expand-atoms");
    if (isa<MakeTiledLoadAtomOp, MakeTiledStoreAtomOp>(op))
      return op->emitOpError("is not expanded; run tdm-expand-atoms");
    return WalkResult::advance();
  }
};
} // namespace
