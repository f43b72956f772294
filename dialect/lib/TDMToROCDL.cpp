//===- TDMToROCDL.cpp - Lower TDM to ROCDL --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/Passes.h"

#include "TDM/DescriptorLayout.h"
#include "TDM/TDMDialect.h"
#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h" // Slow to parse: only include here.

namespace mlir::tdm {
#define GEN_PASS_DEF_CONVERTTDMTOROCDLPASS
#include "TDM/Passes.h.inc"
} // namespace mlir::tdm

using namespace mlir;
using namespace mlir::tdm;

//===----------------------------------------------------------------------===//
// Descriptors
//===----------------------------------------------------------------------===//

/// What `!tdm.descriptor` becomes: a struct with one vector for each group.
static LLVM::LLVMStructType getGroupsType(MLIRContext *context) {
  SmallVector<Type> groups;
  for (unsigned dwords : kGroupDwords)
    groups.push_back(VectorType::get(dwords, IntegerType::get(context, 32)));
  return LLVM::LLVMStructType::getLiteral(context, groups);
}

static Value createI64(ImplicitLocOpBuilder &b, int64_t value) {
  return LLVM::ConstantOp::create(b, b.getI64Type(), value);
}

/// Widens a lowered index, which has 32 bits under some data layouts.
static Value extendToI64(ImplicitLocOpBuilder &b, Value index) {
  if (index.getType().isInteger(64))
    return index;
  return LLVM::ZExtOp::create(b, b.getI64Type(), index);
}

namespace {
/// Packs fields into the dwords of a descriptor. Unset bits are zero.
class DescriptorPacker {
public:
  explicit DescriptorPacker(ImplicitLocOpBuilder &b) : b(b) {
    Value zero = LLVM::ConstantOp::create(b, b.getI32Type(), 0);
    for (unsigned dwords : kGroupDwords)
      groups.emplace_back(dwords, zero);
  }

  void set(const Field &field, int64_t value) {
    set(field, createI64(b, value));
  }

  /// Sets `field` to an i64, masked so that it cannot spill into a neighbour.
  void set(const Field &field, Value value) {
    value = LLVM::AndOp::create(b, value, createI64(b, field.max()));
    unsigned last = (field.lowBit + field.width - 1) / 32;
    for (unsigned index = field.lowBit / 32; index <= last; ++index) {
      int shift = static_cast<int>(field.lowBit) - static_cast<int>(32 * index);
      Value part = value;
      if (shift > 0)
        part = LLVM::ShlOp::create(b, value, createI64(b, shift));
      else if (shift < 0)
        part = LLVM::LShrOp::create(b, value, createI64(b, -shift));
      part = LLVM::TruncOp::create(b, b.getI32Type(), part);
      Value &dword = groups[field.group][index];
      dword = LLVM::OrOp::create(b, dword, part);
    }
  }

  Value finish() {
    LLVM::LLVMStructType type = getGroupsType(b.getContext());
    Value descriptor = LLVM::PoisonOp::create(b, type);
    for (auto [number, dwords] : llvm::enumerate(groups)) {
      Value group = LLVM::PoisonOp::create(b, type.getBody()[number]);
      for (auto [index, dword] : llvm::enumerate(dwords))
        group =
            LLVM::InsertElementOp::create(b, group, dword, createI64(b, index));
      descriptor = LLVM::InsertValueOp::create(b, descriptor, group, number);
    }
    return descriptor;
  }

private:
  ImplicitLocOpBuilder &b;
  SmallVector<SmallVector<Value>> groups;
};

struct MakeDescriptorLowering : ConvertOpToLLVMPattern<MakeDescriptorOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult
  matchAndRewrite(MakeDescriptorOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Location loc = op.getLoc();
    ImplicitLocOpBuilder b(loc, rewriter);
    MemRefType tensorType = op.getTensor().getType();
    MemRefType tileType = op.getTile().getType();
    MemRefDescriptor tensor(adaptor.getTensor());
    SmallVector<int64_t> strides = tensorType.getStridesAndOffset().first;
    SmallVector<Value> dynamicOffsets(adaptor.getOffsets());

    DescriptorPacker packer(b);
    Value firstElement = createI64(b, 0);
    for (int64_t dim = 0, rank = tensorType.getRank(); dim < rank; ++dim) {
      int64_t axis = rank - 1 - dim; // The hardware counts from the inside.
      auto staticOr = [&](int64_t value, auto getDynamic) {
        return ShapedType::isStatic(value) ? createI64(b, value)
                                           : extendToI64(b, getDynamic());
      };
      Value offset = staticOr(op.getStaticOffsets()[axis],
                              [&] { return dynamicOffsets.pop_back_val(); });
      Value extent = staticOr(tensorType.getDimSize(axis),
                              [&] { return tensor.size(b, loc, axis); });
      Value stride =
          staticOr(strides[axis], [&] { return tensor.stride(b, loc, axis); });

      const Field &tensorDim = field::kTensorDim[dim];
      Value remaining = LLVM::SubOp::create(b, extent, offset);
      packer.set(tensorDim, clamp(b, remaining, tensorDim));
      packer.set(field::kTileDim[dim], tileType.getDimSize(axis));
      if (dim > 0)
        packer.set(field::kStride[dim - 1], stride);
      firstElement = LLVM::AddOp::create(
          b, firstElement, LLVM::MulOp::create(b, offset, stride));
    }

    int64_t elementBytes = tensorType.getElementTypeBitWidth() / 8;
    Value start = LLVM::AddOp::create(
        b, getAddress(b, adaptor.getTensor(), tensorType),
        LLVM::MulOp::create(b, firstElement, createI64(b, elementBytes)));
    packer.set(field::kGlobalAddr, start);
    packer.set(field::kLdsAddr, getAddress(b, adaptor.getTile(), tileType));
    packer.set(field::kDataSize, llvm::Log2_64(elementBytes));
    packer.set(field::kCount, kValidCount);
    packer.set(field::kType, kDescriptorType);
    rewriter.replaceOp(op, packer.finish());
    return success();
  }

private:
  /// The address of a memref's first element, as an i64.
  Value getAddress(ImplicitLocOpBuilder &b, Value memref,
                   MemRefType type) const {
    Value pointer = MemRefDescriptor(memref).bufferPtr(
        b, b.getLoc(), *getTypeConverter(), type);
    return LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer);
  }

  /// Gives a value whose low bits are the nearest number to the signed i64
  /// `value` that `field` can hold. It uses sign masks because a 64-bit min or
  /// max exists only in the vector ALU, and would drag the descriptor there.
  static Value clamp(ImplicitLocOpBuilder &b, Value value, const Field &field) {
    auto onesIfNegative = [&](Value number) -> Value {
      return LLVM::AShrOp::create(b, number, createI64(b, 63));
    };
    Value headroom = LLVM::SubOp::create(b, createI64(b, field.max()), value);
    Value saturated = LLVM::OrOp::create(b, value, onesIfNegative(headroom));
    Value keep =
        LLVM::XOrOp::create(b, onesIfNegative(value), createI64(b, -1));
    return LLVM::AndOp::create(b, saturated, keep);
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
    SmallVector<Value> groups;
    for (size_t number = 0; number < std::size(kGroupDwords); ++number)
      groups.push_back(LLVM::ExtractValueOp::create(
          rewriter, op.getLoc(), adaptor.getDescriptor(), number));
    rewriter.replaceOpWithNewOp<TargetOp>(
        op, groups[0], groups[1], groups[2], groups[3], /*cachePolicy=*/0,
        /*alias_scopes=*/nullptr, /*noalias_scopes=*/nullptr, /*tbaa=*/nullptr);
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
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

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
  converter.addConversion(
      [](DescriptorType type) { return getGroupsType(type.getContext()); });
  patterns.add<MakeDescriptorLowering,
               TransferLowering<LoadOp, ROCDL::TensorLoadToLDSOp>,
               TransferLowering<StoreOp, ROCDL::TensorStoreFromLDSOp>,
               WaitLowering>(converter);
}

void tdm::registerConvertTDMToLLVMInterface(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, TDMDialect *dialect) {
    dialect->addInterfaces<TDMToLLVMInterface>();
  });
}
