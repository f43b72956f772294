//===- AtomSyntax.h - Custom assembly of atoms ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_ATOMSYNTAX_H
#define TDM_IR_ATOMSYNTAX_H

#include "mlir/IR/OpImplementation.h"

namespace mlir::tdm {

/// An integer, or a list of nests in parentheses.
ParseResult parseNest(AsmParser &parser, Attribute &nest);
void printNest(AsmPrinter &printer, Attribute nest);

/// A nest that is flat.
ParseResult parseTiler(AsmParser &parser, DenseI64ArrayAttr &tiler);
void printTiler(AsmPrinter &printer, DenseI64ArrayAttr tiler);
inline void printTiler(AsmPrinter &printer, Operation *,
                       DenseI64ArrayAttr tiler) {
  printTiler(printer, tiler);
}

/// `load` or `store`.
ParseResult parseDirection(AsmParser &parser, bool &isStore);
void printDirection(AsmPrinter &printer, bool isStore);

/// Sizes such as `?x64`.
ParseResult parseShape(AsmParser &parser, SmallVector<int64_t> &shape);
void printShape(AsmPrinter &printer, ArrayRef<int64_t> shape);

} // namespace mlir::tdm

#endif // TDM_IR_ATOMSYNTAX_H
