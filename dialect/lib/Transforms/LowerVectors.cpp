//===- LowerVectors.cpp - Simplify vector operations ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Transforms/Passes.h"

#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERVECTORSPASS
#include "TDM/Transforms/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::vector;

/// LLVM 23 splits these patterns into three sets.
template <typename Strategy>
using SingleSet = decltype(populateVectorMultiReductionLoweringPatterns(
    std::declval<RewritePatternSet &>(), Strategy()));

template <typename Strategy>
static void populateReductions(RewritePatternSet &patterns, Strategy strategy) {
  if constexpr (llvm::is_detected<SingleSet, Strategy>::value) {
    populateVectorMultiReductionLoweringPatterns(patterns, strategy);
  } else {
    populateVectorMultiReductionReorderPatterns(patterns, strategy);
    populateVectorMultiReductionFlatteningPatterns(patterns, strategy);
    populateVectorMultiReductionUnrollingPatterns(patterns, strategy);
  }
}

/// LLVM loads and stores only one row at a time, and transfers can be unrolled.
static LogicalResult loadAsTransfer(LoadOp op, PatternRewriter &rewriter) {
  VectorType type = op.getVectorType();
  if (type.getRank() < 2 || op.getMemRefType().getElementType() == type)
    return failure();
  rewriter.replaceOpWithNewOp<TransferReadOp>(
      op, type, op.getBase(), op.getIndices(), /*padding=*/std::nullopt,
      SmallVector<bool>(type.getRank(), true));
  return success();
}

static LogicalResult storeAsTransfer(StoreOp op, PatternRewriter &rewriter) {
  VectorType type = op.getVectorType();
  if (type.getRank() < 2 || op.getMemRefType().getElementType() == type)
    return failure();
  rewriter.replaceOpWithNewOp<TransferWriteOp>(
      op, op.getValueToStore(), op.getBase(), op.getIndices(),
      SmallVector<bool>(type.getRank(), true));
  return success();
}

namespace {
struct LowerVectorsPass : tdm::impl::LowerVectorsPassBase<LowerVectorsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(loadAsTransfer);
    patterns.add(storeAsTransfer);
    populateVectorBitCastLoweringPatterns(patterns);
    populateVectorBroadcastLoweringPatterns(patterns);
    populateVectorContractLoweringPatterns(patterns,
                                           VectorContractLowering::Dot);
    populateVectorFromElementsUnrollPatterns(patterns);
    populateVectorGatherLoweringPatterns(patterns);
    populateVectorInsertExtractStridedSliceTransforms(patterns);
    populateVectorInterleaveLoweringPatterns(patterns);
    populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
    populateVectorMaskMaterializationPatterns(
        patterns, /*force32BitVectorIndices=*/false);
    populateVectorMaskOpLoweringPatterns(patterns);
    populateReductions(patterns, VectorMultiReductionLowering::InnerReduction);
    populateVectorRankReducingFMAPattern(patterns);
    populateVectorScanLoweringPatterns(patterns);
    populateVectorShapeCastLoweringPatterns(patterns);
    populateVectorStepLoweringPatterns(patterns);
    populateVectorToElementsUnrollPatterns(patterns);
    populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
    populateVectorTransposeLoweringPatterns(patterns,
                                            VectorTransposeLowering::EltWise);
    // The conversion that follows reports whatever is left over.
    (void)applyPatternsGreedily(getOperation(), std::move(patterns));
  }
};
} // namespace
