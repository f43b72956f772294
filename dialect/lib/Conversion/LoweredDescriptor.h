//===- LoweredDescriptor.h - A descriptor in the LLVM dialect ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_CONVERSION_LOWEREDDESCRIPTOR_H
#define TDM_CONVERSION_LOWEREDDESCRIPTOR_H

#include "TDM/IR/DescriptorLayout.h"
#include "mlir/IR/Builders.h"

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;

namespace tdm {

/// Reads and edits what `!tdm.descriptor` becomes in a conversion pattern: a
/// struct with one vector of dwords for each group.
class LoweredDescriptor {
public:
  static Type getType(MLIRContext *context);

  LoweredDescriptor(ImplicitLocOpBuilder &b, Value groups)
      : b(b), groups(groups) {}

  /// The descriptor with all edits so far.
  Value getValue() const { return groups; }

  Value getGroup(unsigned group);
  Value getDword(unsigned group, unsigned index);
  void setDword(unsigned group, unsigned index, Value dword);

  /// Whether any bit is set in `field`, which lies within one dword.
  Value isSet(const Field &field);

  /// Makes it a null descriptor, on which a transfer traps, unless `condition`.
  void keepIf(Value condition);

  /// Replaces `field` by the low bits of an integer, keeping its neighbours.
  void setField(const Field &field, Value value);

  /// Replaces the tensor_dim of `dim`, counted from the innermost, by the
  /// nearest number to the signed integer `remaining` that it can hold.
  void setTensorDim(unsigned dim, Value remaining);

private:
  ImplicitLocOpBuilder &b;
  Value groups;
};

/// The part of populateTDMToROCDLConversionPatterns that needs no ROCDL.
void populateDescriptorLoweringPatterns(const LLVMTypeConverter &converter,
                                        RewritePatternSet &patterns);
void populateUpdateLoweringPatterns(const LLVMTypeConverter &converter,
                                    RewritePatternSet &patterns);

} // namespace tdm
} // namespace mlir

#endif // TDM_CONVERSION_LOWEREDDESCRIPTOR_H
