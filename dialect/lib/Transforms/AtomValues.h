//===- AtomValues.h - Atoms as plain integers -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_ATOMVALUES_H
#define TDM_TRANSFORMS_ATOMVALUES_H

#include "TDM/IR/TDMDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tdm {

/// Builds index arithmetic, and folds what is static.
struct IndexBuilder : ImplicitLocOpBuilder {
  IndexBuilder(Operation *op, OpBuilder &builder)
      : ImplicitLocOpBuilder(op->getLoc(), builder) {}

  Value index(int64_t value) {
    return arith::ConstantIndexOp::create(*this, value);
  }
  Value integer(int64_t value, unsigned width) {
    return arith::ConstantIntOp::create(*this, value, width);
  }
  Value add(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }
  Value mul(Value a, Value b) { return createOrFold<arith::MulIOp>(a, b); }
  Value mul(Value a, int64_t b) { return mul(a, index(b)); }
  Value div(Value a, int64_t b) {
    return createOrFold<arith::DivUIOp>(a, index(b));
  }
  Value isNonZero(Value value) {
    Value zero = integer(0, value.getType().getIntOrFloatBitWidth());
    return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ne, value, zero);
  }
  Value advance(Value address, Value bytes) {
    return add(address,
               createOrFold<arith::IndexCastUIOp>(address.getType(), bytes));
  }

  /// Splits the lowest digit, in base `radix`, off `number`.
  Value takeDigit(Value &number, int64_t radix) {
    Value digit = createOrFold<arith::RemUIOp>(number, index(radix));
    number = div(number, radix);
    return digit;
  }
};

/// The values that an atom dissolves into.
struct AtomState {
  Value base, barrier, mask, timeout;
  /// One i1 for each axis.
  SmallVector<Value> checks;
  /// Only the dynamic ones.
  SmallVector<Value> extents, strides;

  static void appendTypes(AtomType atom, SmallVectorImpl<Type> &types) {
    AtomGeometry geometry = atom.getGeometry();
    Builder b(atom.getContext());
    types.append(
        {b.getI64Type(), b.getI32Type(), b.getI16Type(), b.getI1Type()});
    types.append(geometry.axes.size(), b.getI1Type());
    types.append(geometry.countDynamicExtents() +
                     geometry.countDynamicStrides(),
                 b.getIndexType());
  }

  static AtomState unpack(const AtomGeometry &geometry, ValueRange values) {
    ValueRange checks = values.slice(4, geometry.axes.size());
    ValueRange sizes = values.drop_front(4 + checks.size());
    size_t extents = geometry.countDynamicExtents();
    return {values[0],
            values[1],
            values[2],
            values[3],
            checks,
            sizes.take_front(extents),
            sizes.drop_front(extents)};
  }

  SmallVector<Value> pack() const {
    SmallVector<Value> values{base, barrier, mask, timeout};
    for (const SmallVector<Value> *list : {&checks, &extents, &strides})
      values.append(*list);
    return values;
  }
};

/// Coordinates become their origin, with an index for each mode. A share of
/// them adds the number of its first instruction; one of LDS is an address.
struct AtomTypeConverter : TypeConverter {
  AtomTypeConverter() {
    addConversion([](Type type) { return type; });
    addConversion([](AtomType atom, SmallVectorImpl<Type> &types) {
      AtomState::appendTypes(atom, types);
      return success();
    });
    addConversion([](CoordsType coords, SmallVectorImpl<Type> &types) {
      types.append(coords.getShape().size(),
                   IndexType::get(coords.getContext()));
      return success();
    });
    addConversion([](CoordsShareType share, SmallVectorImpl<Type> &types) {
      types.append(share.getAtom().getTensor().getRank() + 1,
                   IndexType::get(share.getContext()));
      return success();
    });
    addConversion([](LdsShareType share) -> Type {
      return IntegerType::get(share.getContext(), 32);
    });
  }
};

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_ATOMVALUES_H
