//===- TDMToROCDL.cpp - Lower TDM to ROCDL --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Conversion/Passes.h"

#include "LoweredDescriptor.h"
#include "TDM/IR/TDMOps.h"
#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h" // Slow to parse: only include here.

namespace mlir::tdm {
#define GEN_PASS_DEF_CONVERTTDMTOROCDLPASS
#include "TDM/Conversion/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

/// Whether the toolchain's tensor operations take a fifth, reserved group.
template <typename Op>
using ReservedGroup = decltype(std::declval<Op>().getDgroup4());

namespace {
//===----------------------------------------------------------------------===//
// Transfers
//===----------------------------------------------------------------------===//

/// The one place that knows the operands of ROCDL's tensor operations, which
/// differ between releases of LLVM. All four groups are always passed: LLVM
/// picks the short instruction when the last two are zero.
template <typename SourceOp, typename TargetOp>
struct TransferLowering : ConvertOpToLLVMPattern<SourceOp> {
  using ConvertOpToLLVMPattern<SourceOp>::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(SourceOp op, typename SourceOp::Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    LoweredDescriptor descriptor(b, adaptor.getDescriptor());
    SmallVector<Value> groups;
    for (size_t number = 0; number < std::size(kGroupDwords); ++number)
      groups.push_back(descriptor.getGroup(number));
    if constexpr (llvm::is_detected<ReservedGroup, TargetOp>::value)
      groups.push_back(LLVM::ZeroOp::create(b, groups[1].getType()));

    auto transfer = TargetOp::create(b, TypeRange(), groups);
    transfer.setCachePolicyAttr(b.getI32IntegerAttr(op.getCachePolicy()));
    rewriter.eraseOp(op);
    return success();
  }
};

struct WaitLowering : ConvertOpToLLVMPattern<WaitOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(WaitOp op, OpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ROCDL::WaitTensorcntOp::create(rewriter, op.getLoc(), op.getCount());
    // LLVM believes that a transfer touches no visible memory, and would reuse
    // what it read from the tile before. This fence costs no instruction.
    rewriter.replaceOpWithNewOp<LLVM::FenceOp>(
        op, LLVM::AtomicOrdering::acquire, "wavefront");
    return success();
  }
};

//===----------------------------------------------------------------------===//
// The pass, and the same patterns as a dialect interface
//===----------------------------------------------------------------------===//

struct ConvertTDMToROCDLPass
    : tdm::impl::ConvertTDMToROCDLPassBase<ConvertTDMToROCDLPass> {
  void runOnOperation() override {
    LLVMTypeConverter converter(&getContext());
    amdgpu::populateCommonGPUTypeAndAttributeConversions(converter);
    RewritePatternSet patterns(&getContext());
    populateTDMToROCDLConversionPatterns(converter, patterns);

    LLVMConversionTarget target(getContext());
    target.addLegalDialect<ROCDL::ROCDLDialect>();
    target.addIllegalDialect<TDMDialect>();
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      signalPassFailure();
  }
};

struct TDMToLLVMInterface : ConvertToLLVMPatternInterface {
  explicit TDMToLLVMInterface(Dialect *dialect)
      : ConvertToLLVMPatternInterface(dialect) {}

  void loadDependentDialects(MLIRContext *context) const final {
    context->loadDialect<LLVM::LLVMDialect, ROCDL::ROCDLDialect>();
  }

  void populateConvertToLLVMConversionPatterns(
      ConversionTarget &target, LLVMTypeConverter &converter,
      RewritePatternSet &patterns) const final {
    target.addLegalDialect<ROCDL::ROCDLDialect>();
    target.addIllegalDialect<TDMDialect>();
    populateTDMToROCDLConversionPatterns(converter, patterns);
  }
};
} // namespace

void tdm::populateTDMToROCDLConversionPatterns(LLVMTypeConverter &converter,
                                               RewritePatternSet &patterns) {
  converter.addConversion([](DescriptorType type) {
    return LoweredDescriptor::getType(type.getContext());
  });
  populateDescriptorLoweringPatterns(converter, patterns);
  populateUpdateLoweringPatterns(converter, patterns);
  patterns.add<TransferLowering<LoadOp, ROCDL::TensorLoadToLDSOp>,
               TransferLowering<StoreOp, ROCDL::TensorStoreFromLDSOp>,
               WaitLowering>(converter);
}

void tdm::registerConvertTDMToLLVMInterface(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, TDMDialect *dialect) {
    dialect->addInterfaces<TDMToLLVMInterface>();
  });
}
