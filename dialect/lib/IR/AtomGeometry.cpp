//===- AtomGeometry.cpp - The shape of a tiled copy -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TDM/IR/AtomGeometry.h"

#include "TDM/IR/DescriptorLayout.h"
#include "mlir/IR/BuiltinTypeInterfaces.h"
#include <numeric>

using namespace mlir;
using namespace mlir::tdm;

using Axis = AtomGeometry::Axis;
using Leg = AtomGeometry::Leg;

static constexpr size_t kMaxAxes = kMaxRank;
static constexpr int64_t kLdsBytes = 320 * 1024;

int64_t AtomGeometry::getInstructionPitch() const {
  int64_t size = getInstructionSize();
  int64_t gaps = padInterval ? size / padInterval * padAmount : 0;
  return (size + gaps) / recastRatio * elementBytes;
}

std::optional<unsigned> AtomGeometry::findAxis(unsigned mode) const {
  for (auto [number, axis] : llvm::enumerate(axes))
    for (Axis::Term term : axis.terms)
      if (term.mode == mode)
        return number;
  return std::nullopt;
}

size_t AtomGeometry::countDynamicExtents() const {
  size_t count = 0;
  for (const Axis &axis : axes)
    for (Axis::Term term : axis.terms)
      count += ShapedType::isDynamic(term.extent);
  return count;
}

size_t AtomGeometry::countDynamicStrides() const {
  return llvm::count_if(axes, [](const Axis &axis) {
    return ShapedType::isDynamic(axis.stride);
  });
}

namespace {
/// One derivation. Until it ends, the axes are innermost first.
class Derivation {
public:
  Derivation(const AtomRequest &request,
             function_ref<InFlightDiagnostic()> emitError)
      : request(request), emitError(emitError) {}

  FailureOr<AtomGeometry> run() {
    if (failed(findPadding()) || failed(checkTiler()) || failed(findWalk()) ||
        failed(findRun()) || failed(cutAmongWarps()) ||
        failed(addOtherModes()) || failed(recast()) ||
        failed(shareLastAxis()) || failed(checkFields()))
      return failure();
    geometry.boxSize = getBoxProduct() * geometry.recastRatio;
    if (failed(checkPadding()))
      return failure();
    addModesWithoutAxis();
    findPasses();
    geometry.instructionsPerWarp =
        tileSize / request.numWarps / geometry.getInstructionSize();
    std::reverse(axes.begin(), axes.end());
    return geometry;
  }

private:
  LogicalResult findPadding();
  LogicalResult checkTiler();
  LogicalResult findWalk();
  LogicalResult findRun();
  LogicalResult cutAmongWarps();
  LogicalResult addOtherModes();
  LogicalResult recast();
  LogicalResult shareLastAxis();
  LogicalResult checkFields();
  LogicalResult checkPadding();
  void addModesWithoutAxis();
  void findPasses();

  void addAxis(unsigned mode, int64_t box) {
    auto [extent, stride] = request.tensor[mode];
    axes.push_back({{{mode, extent}}, box, extent, stride});
  }

  int64_t getBoxProduct() const {
    int64_t product = 1;
    for (const Axis &axis : axes)
      product *= axis.box;
    return product;
  }

  /// A mode of the LDS layout, and the index in the tile of its first step.
  struct LdsMode : Mode {
    int64_t position;
  };

  const AtomRequest &request;
  function_ref<InFlightDiagnostic()> emitError;
  AtomGeometry geometry;
  SmallVector<Axis> &axes = geometry.axes;
  /// Those larger than 1, by rising stride.
  SmallVector<LdsMode> ldsModes;
  int64_t tileSize = 1;
  /// The first leg that the box cannot follow.
  std::optional<Leg> stop;
};
} // namespace

/// The hardware fills LDS in order, and can leave one kind of gap.
LogicalResult Derivation::findPadding() {
  geometry.ldsSpan = 1;
  for (Mode mode : request.lds) {
    if (mode.size > 1)
      ldsModes.push_back({mode, tileSize});
    tileSize *= mode.size;
    geometry.ldsSpan += (mode.size - 1) * mode.stride;
  }
  llvm::sort(ldsModes, [](Mode a, Mode b) {
    return std::pair(a.stride, a.size) < std::pair(b.stride, b.size);
  });

  int64_t end = 1;
  for (Mode mode : ldsModes) {
    if (mode.stride == 0)
      return emitError() << "LDS layout must not have a stride of 0";
    if (end == 1 && mode.stride != 1)
      return emitError() << "least stride of the LDS layout must be 1, not "
                         << mode.stride;
    if (mode.stride < end)
      return emitError() << "modes of the LDS layout overlap: stride "
                         << mode.stride << " must be at least " << end;
    if (mode.stride > end) {
      if (geometry.padInterval)
        return emitError() << "LDS layout has a second gap: stride "
                           << mode.stride << " must be " << end;
      if (request.isStore)
        return emitError() << "a store cannot skip padding: LDS stride "
                           << mode.stride << " must be " << end;
      geometry.padInterval = end;
      geometry.padAmount = mode.stride - end;
    }
    end = mode.stride * mode.size;
  }
  return success();
}

LogicalResult Derivation::checkTiler() {
  if (request.tiler.size() > request.tensor.size())
    return emitError() << "tiler has " << request.tiler.size()
                       << " modes, but the tensor only "
                       << request.tensor.size();
  uint64_t size = 1;
  for (int64_t taken : request.tiler) {
    if (taken < 1)
      return emitError() << "tiler must be static and at least 1, not "
                         << taken;
    size = llvm::SaturatingMultiply<uint64_t>(size, taken);
  }
  if (size != static_cast<uint64_t>(tileSize))
    return emitError() << "tiler has " << size
                       << " elements, but the LDS layout " << tileSize;
  return success();
}

/// The tiler and the LDS layout number the tile's elements alike, first mode
/// fastest. That pairs each LDS mode with steps along the tensor's modes.
LogicalResult Derivation::findWalk() {
  SmallVector<Leg> &walk = geometry.walk;
  for (const LdsMode &lds : ldsModes) {
    int64_t modeBegin = 1;
    for (auto [mode, taken] : llvm::enumerate(request.tiler)) {
      int64_t begin = std::max(modeBegin, lds.position);
      int64_t end = std::min(modeBegin * taken, lds.position * lds.size);
      if (begin < end) {
        if (end % begin != 0)
          return emitError() << "LDS mode of size " << lds.size
                             << " does not line up with the tiler's " << taken;
        Leg leg{end / begin, static_cast<unsigned>(mode), begin / modeBegin};
        if (!walk.empty() && walk.back().mode == leg.mode &&
            walk.back().size * walk.back().step == leg.step)
          walk.back().size *= leg.size;
        else
          walk.push_back(leg);
      }
      modeBegin *= taken;
    }
  }
  return success();
}

/// A descriptor can only step through a mode one element at a time.
LogicalResult Derivation::findRun() {
  for (Leg leg : geometry.walk) {
    if (leg.step != 1) {
      stop = leg;
      break;
    }
    addAxis(leg.mode, leg.size);
  }
  if (axes.empty())
    return emitError() << "the run is empty: the first two elements in LDS "
                          "must be neighbours in the tensor";
  return success();
}

LogicalResult Derivation::cutAmongWarps() {
  int64_t warps = request.numWarps, run = getBoxProduct();
  if (warps < 1)
    return emitError() << "num_warps must be at least 1, not " << warps;
  if (run % warps != 0)
    return emitError() << "num_warps " << warps
                       << " does not divide the run of " << run << " elements";

  int64_t left = run / warps;
  for (Axis &axis : axes) {
    int64_t kept = std::min(axis.box, left);
    if (axis.box % kept != 0 || left % kept != 0)
      return emitError() << "a warp's " << run / warps
                         << " elements do not end evenly in mode "
                         << axis.terms[0].mode << ", of which the run has "
                         << axis.box;
    axis.box = kept;
    left /= kept;
  }
  while (axes.size() > 1 && axes.back().box == 1)
    axes.pop_back();
  return success();
}

/// Modes outside the box need an axis too, for their bounds to be checked.
LogicalResult Derivation::addOtherModes() {
  if (axes.front().stride != 1)
    return emitError()
           << "LDS is contiguous along mode " << axes.front().terms[0].mode
           << ", so the tensor must have a static stride of 1 there";
  for (unsigned mode = request.tensor.size(); mode-- > 0;) {
    auto [extent, stride] = request.tensor[mode];
    // A tile that overhangs an extent of 1 still has to be clipped.
    bool isTiled = mode < request.tiler.size() && request.tiler[mode] > 1;
    if (!geometry.findAxis(mode) && stride != 0 && (extent != 1 || isTiled))
      addAxis(mode, 1);
  }
  return success();
}

LogicalResult Derivation::recast() {
  int64_t bits = request.internalBits;
  if (!llvm::is_contained({8, 16, 32, 64}, bits))
    return emitError() << "element of " << bits << " bits does not fit "
                       << field::kDataSize.name
                       << ", which holds 8, 16, 32 or 64; set internal_type";
  if (request.elementBits < 1 || bits % request.elementBits != 0)
    return emitError() << "internal_type of " << bits
                       << " bits is not a whole number of elements of "
                       << request.elementBits;
  geometry.elementBytes = bits / 8;
  int64_t ratio = geometry.recastRatio = bits / request.elementBits;
  if (ratio == 1)
    return success();

  auto contiguous = llvm::count_if(axes, [](Axis &a) { return a.stride == 1; });
  if (contiguous != 1)
    return emitError() << "a recast needs exactly one contiguous mode, not "
                       << contiguous;

  auto divide = [&](StringRef meaning, int64_t &value) -> LogicalResult {
    if (ShapedType::isDynamic(value))
      return success();
    if (value % ratio != 0)
      return emitError() << meaning << " " << value
                         << " is not a multiple of the recast ratio " << ratio;
    value /= ratio;
    return success();
  };
  int64_t interval = geometry.padInterval, amount = geometry.padAmount;
  if (failed(divide("innermost box size", axes.front().box)) ||
      failed(divide("contiguous extent", axes.front().extent)) ||
      failed(divide("pad interval", interval)) ||
      failed(divide("pad amount", amount)))
    return failure();
  axes.front().terms[0].extent = axes.front().extent;
  for (Axis &axis : llvm::drop_begin(axes))
    if (failed(divide("tensor stride", axis.stride)))
      return failure();
  return success();
}

/// Modes that find no axis of their own are reached along the last one, whose
/// stride divides all of theirs.
LogicalResult Derivation::shareLastAxis() {
  if (axes.size() <= kMaxAxes)
    return success();

  ArrayRef<Axis> sharers = ArrayRef(axes).drop_front(kMaxAxes - 1);
  int64_t stride = 0;
  for (const Axis &axis : sharers) {
    if (axis.extent < 0 || axis.stride < 0)
      return emitError() << "mode " << axis.terms[0].mode
                         << " shares the last of " << kMaxAxes
                         << " axes, so its extent and stride must be static "
                            "and at least 0";
    stride = std::gcd(stride, axis.stride);
  }

  // The box can only go on along a mode that moves by one step of the axis.
  int64_t box = sharers[0].stride == stride ? sharers[0].box : 1;
  Axis shared{{}, box, /*extent=*/1, stride};
  uint64_t extent = 1;
  for (const Axis &axis : sharers) {
    int64_t scale = stride ? axis.stride / stride : 1;
    shared.terms.push_back({axis.terms[0].mode, axis.extent, scale});
    extent = llvm::SaturatingMultiplyAdd<uint64_t>(
        std::max<int64_t>(axis.extent - 1, 0), scale, extent);
  }
  shared.extent = std::min<uint64_t>(extent, INT64_MAX);
  axes.truncate(kMaxAxes - 1);
  axes.push_back(shared);
  return success();
}

LogicalResult Derivation::checkFields() {
  auto overflows = [&](const Field &field, StringRef meaning, int64_t value) {
    if (ShapedType::isDynamic(value) || (0 <= value && value <= field.max()))
      return false;
    emitError() << meaning << " " << value << " does not fit " << field.name
                << ", which holds 0 to " << field.max();
    return true;
  };
  for (auto [dim, axis] : llvm::enumerate(axes))
    if (overflows(field::kTileDim[dim], "box size", axis.box) ||
        overflows(field::kTensorDim[dim], "tensor extent", axis.extent) ||
        (dim && overflows(field::kStride[dim - 1], "stride", axis.stride)))
      return failure();

  int64_t bytes = geometry.ldsSpan * request.elementBits / 8;
  if (bytes > kLdsBytes)
    return emitError() << "LDS layout spans " << bytes
                       << " bytes, but LDS holds " << kLdsBytes;
  return success();
}

LogicalResult Derivation::checkPadding() {
  if (!geometry.padInterval)
    return success();
  int64_t intervalBits = geometry.padInterval * request.elementBits;
  int64_t amountBits = geometry.padAmount * request.elementBits;
  if (amountBits % 32 != 0 || amountBits / 32 > 128)
    return emitError() << "gap of " << geometry.padAmount
                       << " elements does not fit pad_amount, which holds 1 to "
                          "128 whole dwords";
  if (!llvm::isPowerOf2_64(intervalBits) || intervalBits / 32 < 2 ||
      intervalBits / 32 > 256)
    return emitError() << "interval of " << geometry.padInterval
                       << " elements does not fit pad_interval, which holds a "
                          "power of two from 2 to 256 dwords";
  // Each instruction counts towards the first gap afresh.
  if (geometry.boxSize % geometry.padInterval != 0)
    return emitError() << "pad interval " << geometry.padInterval
                       << " does not divide the box of " << geometry.boxSize
                       << " elements";
  int64_t rowBytes = axes.front().box * geometry.elementBytes;
  if (rowBytes % 4 != 0)
    return emitError() << "a padded row must be whole dwords, not " << rowBytes
                       << " bytes";
  return success();
}

void Derivation::addModesWithoutAxis() {
  for (unsigned mode = 0; mode < request.tensor.size(); ++mode)
    if (!geometry.findAxis(mode))
      axes.front().terms.push_back(
          {mode, request.tensor[mode].size, /*scale=*/0});
}

/// Leaves the leg that stopped the run to the hardware's iteration, if it can.
void Derivation::findPasses() {
  if (!stop || request.numWarps != 1 || geometry.padInterval ||
      axes.size() > 2 || stop->size > kMaxPasses)
    return;
  int64_t step = stop->step, box = 1;
  unsigned dim = *geometry.findAxis(stop->mode);
  if (axes[dim].terms[0].mode == stop->mode) {
    box = axes[dim].box;
    if (dim == 0)
      step /= geometry.recastRatio;
    // The increment is as wide as a stride.
    if (axes[dim].stride > field::kStride[0].max() / step)
      return;
  }
  geometry.passes = {stop->size, stop->mode, step,
                     (stop->size - 1) * step + box};
}

FailureOr<AtomGeometry>
tdm::deriveAtomGeometry(const AtomRequest &request,
                        function_ref<InFlightDiagnostic()> emitError) {
  return Derivation(request, emitError).run();
}
