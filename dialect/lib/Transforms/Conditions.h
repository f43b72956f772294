//===- Conditions.h - Conditions of run-time checks -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_TRANSFORMS_CONDITIONS_H
#define TDM_TRANSFORMS_CONDITIONS_H

#include "TDM/IR/TDMOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

// Each of these folds what is static, so a check that cannot fail costs
// nothing.

namespace mlir::tdm {

inline bool isAlwaysTrue(Value condition) {
  return matchPattern(condition, m_One());
}

inline bool isAlwaysFalse(Value condition) {
  return matchPattern(condition, m_Zero());
}

inline Value createBool(ImplicitLocOpBuilder &b, bool value) {
  return arith::ConstantIntOp::create(b, value, 1);
}

/// Applies `Op` to `value` and a constant of the same type.
template <typename Op>
Value applyConstant(ImplicitLocOpBuilder &b, Value value, int64_t constant) {
  Value rhs =
      arith::ConstantOp::create(b, b.getIntegerAttr(value.getType(), constant));
  return b.createOrFold<Op>(value, rhs);
}

inline Value compare(ImplicitLocOpBuilder &b, Value value,
                     arith::CmpIPredicate predicate, int64_t constant) {
  Value rhs =
      arith::ConstantOp::create(b, b.getIntegerAttr(value.getType(), constant));
  return b.createOrFold<arith::CmpIOp>(predicate, value, rhs);
}

inline Value isAtLeast(ImplicitLocOpBuilder &b, Value value, int64_t least) {
  return compare(b, value, arith::CmpIPredicate::sge, least);
}

/// Whether `value` is from `least`, which is not negative, to `most`.
inline Value isInRange(ImplicitLocOpBuilder &b, Value value, int64_t least,
                       int64_t most) {
  return compare(b, applyConstant<arith::SubIOp>(b, value, least),
                 arith::CmpIPredicate::ule, most - least);
}

inline Value isMultiple(ImplicitLocOpBuilder &b, Value value, int64_t factor) {
  return compare(b, applyConstant<arith::RemSIOp>(b, value, factor),
                 arith::CmpIPredicate::eq, 0);
}

inline Value negate(ImplicitLocOpBuilder &b, Value condition) {
  return b.createOrFold<arith::XOrIOp>(condition, createBool(b, true));
}

inline Value both(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  return isAlwaysTrue(lhs) ? rhs : b.createOrFold<arith::AndIOp>(lhs, rhs);
}

inline Value either(ImplicitLocOpBuilder &b, Value lhs, Value rhs) {
  if (isAlwaysTrue(lhs))
    return lhs;
  return isAlwaysFalse(lhs) ? rhs : b.createOrFold<arith::OrIOp>(lhs, rhs);
}

/// Gives a descriptor whose transfers trap unless `condition` holds.
inline Value guard(ImplicitLocOpBuilder &b, Value descriptor, Value condition,
                   const Twine &message) {
  if (isAlwaysTrue(condition))
    return descriptor;
  return GuardOp::create(b, descriptor.getType(), descriptor, condition,
                         b.getStringAttr(message));
}

/// Traps here unless `condition` holds.
inline void trapUnless(ImplicitLocOpBuilder &b, Value condition,
                       const Twine &message) {
  if (!isAlwaysTrue(condition))
    AssertOp::create(b, condition, b.getStringAttr(message));
}

} // namespace mlir::tdm

#endif // TDM_TRANSFORMS_CONDITIONS_H
