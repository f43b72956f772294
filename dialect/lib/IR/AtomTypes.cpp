//===- AtomTypes.cpp - Layouts and atom types -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/AtomSyntax.h"
#include "TDM/IR/Limits.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tdm;

using EmitError = function_ref<InFlightDiagnostic()>;

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

ParseResult tdm::parseNest(AsmParser &parser, Attribute &nest) {
  SMLoc loc = parser.getCurrentLocation();
  if (succeeded(parser.parseOptionalQuestion()))
    return parser.emitError(loc, "a layout or tiler must be static");

  int64_t leaf = 0;
  OptionalParseResult isLeaf = parser.parseOptionalInteger(leaf);
  if (isLeaf.has_value()) {
    nest = parser.getBuilder().getI64IntegerAttr(leaf);
    return *isLeaf;
  }

  SmallVector<Attribute> entries;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        return parseNest(parser, entries.emplace_back());
      }))
    return failure();
  nest = parser.getBuilder().getArrayAttr(entries);
  return success();
}

void tdm::printNest(AsmPrinter &printer, Attribute nest) {
  if (auto leaf = dyn_cast<IntegerAttr>(nest)) {
    printer << leaf.getInt();
    return;
  }
  printer << '(';
  llvm::interleaveComma(cast<ArrayAttr>(nest), printer,
                        [&](Attribute entry) { printNest(printer, entry); });
  printer << ')';
}

/// The outermost entries of a nest. An integer is its own only entry.
static SmallVector<Attribute> getEntries(Attribute nest) {
  if (auto list = dyn_cast<ArrayAttr>(nest))
    return llvm::to_vector(list.getValue());
  return {nest};
}

ParseResult tdm::parseTiler(AsmParser &parser, DenseI64ArrayAttr &tiler) {
  SMLoc loc = parser.getCurrentLocation();
  Attribute nest;
  if (parseNest(parser, nest))
    return failure();
  // A colon that starts an operation's types is set apart by a space.
  const char *next = parser.getCurrentLocation().getPointer();
  if (next[0] == ':' && (next[1] == '(' || llvm::isDigit(next[1])))
    return parser.emitError(loc, "tiler must not have strides");

  SmallVector<int64_t> sizes;
  for (Attribute entry : getEntries(nest)) {
    auto size = dyn_cast<IntegerAttr>(entry);
    if (!size)
      return parser.emitError(loc, "tiler is nested deeper than the tensor, "
                                   "whose modes are a memref's dimensions");
    sizes.push_back(size.getInt());
  }
  tiler = parser.getBuilder().getDenseI64ArrayAttr(sizes);
  return success();
}

void tdm::printTiler(AsmPrinter &printer, DenseI64ArrayAttr tiler) {
  printer << '(';
  llvm::interleaveComma(tiler.asArrayRef(), printer);
  printer << ')';
}

ParseResult tdm::parseDirection(AsmParser &parser, bool &isStore) {
  isStore = succeeded(parser.parseOptionalKeyword("store"));
  return isStore ? success() : parser.parseKeyword("load", " or 'store'");
}

void tdm::printDirection(AsmPrinter &printer, bool isStore) {
  printer << (isStore ? "store" : "load");
}

ParseResult tdm::parseShape(AsmParser &parser, SmallVector<int64_t> &shape) {
  return parser.parseDimensionList(shape, /*allowDynamic=*/true,
                                   /*withTrailingX=*/false);
}

void tdm::printShape(AsmPrinter &printer, ArrayRef<int64_t> shape) {
  printer.printDimensionList(shape);
}

//===----------------------------------------------------------------------===//
// LayoutAttr
//===----------------------------------------------------------------------===//

/// Fails unless `shape` and `stride` are nests of one structure.
static LogicalResult collectLeaves(Attribute shape, Attribute stride,
                                   SmallVectorImpl<Mode> &leaves) {
  auto size = dyn_cast<IntegerAttr>(shape);
  auto step = dyn_cast<IntegerAttr>(stride);
  if (size && step) {
    leaves.push_back({size.getInt(), step.getInt()});
    return success();
  }
  auto sizes = dyn_cast<ArrayAttr>(shape);
  auto steps = dyn_cast<ArrayAttr>(stride);
  if (!sizes || !steps || sizes.size() != steps.size())
    return failure();
  for (auto [innerShape, innerStride] : llvm::zip_equal(sizes, steps))
    if (failed(collectLeaves(innerShape, innerStride, leaves)))
      return failure();
  return success();
}

LogicalResult LayoutAttr::verify(EmitError emitError, Attribute shape,
                                 Attribute stride) {
  SmallVector<Mode> leaves;
  if (failed(collectLeaves(shape, stride, leaves)))
    return emitError() << "shape and stride must be nested alike";

  // The limit keeps all arithmetic on a layout clear of overflow.
  constexpr uint64_t kLimit = INT32_MAX;
  uint64_t size = 1, last = 0;
  for (Mode leaf : leaves) {
    if (leaf.size < 1)
      return emitError() << "size must be at least 1, not " << leaf.size;
    if (leaf.stride < 0)
      return emitError() << "stride must be at least 0, not " << leaf.stride;
    size = llvm::SaturatingMultiply<uint64_t>(size, leaf.size);
    last =
        llvm::SaturatingMultiplyAdd<uint64_t>(leaf.size - 1, leaf.stride, last);
  }
  if (size > kLimit || last > kLimit)
    return emitError() << "a layout's size and offsets must be at most "
                       << kLimit;
  return success();
}

SmallVector<Mode> LayoutAttr::getLeaves() const {
  SmallVector<Mode> leaves;
  (void)collectLeaves(getShape(), getStride(), leaves);
  return leaves;
}

static int64_t getSize(Attribute shape) {
  if (auto leaf = dyn_cast<IntegerAttr>(shape))
    return leaf.getInt();
  int64_t size = 1;
  for (Attribute entry : cast<ArrayAttr>(shape))
    size *= getSize(entry);
  return size;
}

int64_t LayoutAttr::getSize() const { return ::getSize(getShape()); }

SmallVector<LayoutAttr, 2> LayoutAttr::getOuterModes() const {
  SmallVector<LayoutAttr, 2> modes;
  for (auto [shape, stride] :
       llvm::zip_equal(getEntries(getShape()), getEntries(getStride())))
    modes.push_back(get(getContext(), shape, stride));
  return modes;
}

//===----------------------------------------------------------------------===//
// AtomType
//===----------------------------------------------------------------------===//

static AtomRequest makeRequest(bool isStore, MemRefType tensor, LayoutAttr lds,
                               DenseI64ArrayAttr tiler, int64_t numWarps,
                               Type internalType) {
  SmallVector<Mode> modes;
  SmallVector<int64_t> strides = tensor.getStridesAndOffset().first;
  for (auto [size, stride] : llvm::zip_equal(tensor.getShape(), strides))
    modes.push_back({size, stride});
  int64_t bits = tensor.getElementTypeBitWidth();
  return {isStore,
          modes,
          lds.getLeaves(),
          tiler.asArrayRef(),
          numWarps,
          bits,
          internalType ? internalType.getIntOrFloatBitWidth() : bits};
}

LogicalResult AtomType::verify(EmitError emitError, bool isStore,
                               MemRefType tensor, LayoutAttr ldsLayout,
                               DenseI64ArrayAttr tiler, int64_t numWarps, bool,
                               int64_t cacheModifier, Type internalType) {
  if (!isInGlobalMemory(tensor) || !tensor.isStrided())
    return emitError() << "tensor must be strided and in global memory";
  for (Type type : {tensor.getElementType(), internalType})
    if (type && !type.isIntOrFloat())
      return emitError() << "elements must be integers or floats, not " << type;
  if (tensor.getElementTypeBitWidth() % 8 != 0 &&
      tensor.getStridesAndOffset().second != 0)
    return emitError() << "a tensor of packed elements must have offset 0";
  if (cacheModifier < 0 || cacheModifier > 31)
    return emitError() << "cache_modifier " << cacheModifier
                       << " does not fit cache_policy, which holds 0 to 31";
  return deriveAtomGeometry(
      makeRequest(isStore, tensor, ldsLayout, tiler, numWarps, internalType),
      emitError);
}

AtomGeometry AtomType::getGeometry() const {
  return *deriveAtomGeometry(
      makeRequest(getIsStore(), getTensor(), getLdsLayout(), getTiler(),
                  getNumWarps(), getInternalType()),
      mlir::detail::getDefaultDiagnosticEmitFn(getContext()));
}
