//===- LowerVectors.cpp - Simplify vector operations ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Passes.h"

#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tdm {
#define GEN_PASS_DEF_LOWERVECTORSPASS
#include "TDM/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::vector;

namespace {
struct LowerVectorsPass : tdm::impl::LowerVectorsPassBase<LowerVectorsPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateVectorBitCastLoweringPatterns(patterns);
    populateVectorBroadcastLoweringPatterns(patterns);
    populateVectorContractLoweringPatterns(patterns,
                                           VectorContractLowering::Dot);
    populateVectorFromElementsUnrollPatterns(patterns);
    populateVectorGatherLoweringPatterns(patterns);
    populateVectorInsertExtractStridedSliceTransforms(patterns);
    populateVectorInterleaveLoweringPatterns(patterns);
    populateVectorMaskMaterializationPatterns(
        patterns, /*force32BitVectorIndices=*/false);
    populateVectorMaskOpLoweringPatterns(patterns);
    populateVectorMultiReductionLoweringPatterns(
        patterns, VectorMultiReductionLowering::InnerReduction);
    populateVectorRankReducingFMAPattern(patterns);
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
