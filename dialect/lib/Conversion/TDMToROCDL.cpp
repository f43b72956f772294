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

//===----------------------------------------------------------------------===//
// Traps
//===----------------------------------------------------------------------===//

/// Defines a function that traps unless its argument is true.
static LLVM::LLVMFuncOp createAssertFunction(ImplicitLocOpBuilder &b,
                                             Operation *module,
                                             StringRef name) {
  OpBuilder::InsertionGuard afterFunction(b);
  b.setInsertionPointToStart(&module->getRegion(0).front());
  auto type = LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                          {b.getI1Type()});
  auto function =
      LLVM::LLVMFuncOp::create(b, name, type, LLVM::Linkage::Internal);
  function.setAlwaysInline(true);

  Block *entry = function.addEntryBlock(b);
  Block *broken = b.createBlock(&function.getBody(), function.end());
  LLVM::Trap::create(b);
  LLVM::UnreachableOp::create(b);
  Block *holds = b.createBlock(&function.getBody(), function.end());
  LLVM::ReturnOp::create(b, ValueRange());
  b.setInsertionPointToStart(entry);
  LLVM::CondBrOp::create(b, entry->getArgument(0), holds, broken);
  return function;
}

/// Traps at `op` unless `condition` holds. The branch is in a function for LLVM
/// to inline, as `op` may be in a region that can have only one block.
static void trapUnless(ImplicitLocOpBuilder &b, Operation *op,
                       Value condition) {
  constexpr StringLiteral name = "tdm.assert";
  Operation *module = op->getParentWithTrait<OpTrait::SymbolTable>();
  auto function = dyn_cast_if_present<LLVM::LLVMFuncOp>(
      SymbolTable::lookupSymbolIn(module, name));
  if (!function)
    function = createAssertFunction(b, module, name);
  LLVM::CallOp::create(b, function, condition);
}

namespace {
struct AssertLowering : ConvertOpToLLVMPattern<AssertOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(AssertOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    trapUnless(b, op, adaptor.getCondition());
    rewriter.eraseOp(op);
    return success();
  }
};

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
    // The hardware would pass over a null descriptor in silence. LLVM removes
    // the check wherever it can see that no guard lies on the way.
    if (!op.getDescriptor().template getDefiningOp<EncodeDescriptorOp>())
      trapUnless(b, op, descriptor.isSet(field::kCount));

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
    if (!getOperation()->hasTrait<OpTrait::SymbolTable>()) {
      getOperation()->emitError("convert-tdm-to-rocdl must run on a module, as "
                                "it may add a function");
      return signalPassFailure();
    }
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
  patterns
      .add<AssertLowering, TransferLowering<LoadOp, ROCDL::TensorLoadToLDSOp>,
           TransferLowering<StoreOp, ROCDL::TensorStoreFromLDSOp>,
           WaitLowering>(converter);
}

void tdm::registerConvertTDMToLLVMInterface(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, TDMDialect *dialect) {
    dialect->addInterfaces<TDMToLLVMInterface>();
  });
}
