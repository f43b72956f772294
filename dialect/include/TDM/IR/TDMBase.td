//===- TDMBase.td - TDM dialect and types ------------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef TDM_IR_TDMBASE_TD
#define TDM_IR_TDMBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def TDM_Dialect : Dialect {
  let name = "tdm";
  let cppNamespace = "::mlir::tdm";
  let summary = "The Tensor Data Mover of AMD's gfx1250";
  let description = [{
    The Tensor Data Mover (TDM) copies a tile of a tensor between global memory
    and LDS while the wave that asked for it carries on. A kernel describes the
    copy, starts it, and waits for it before touching the tile.

    Shapes and offsets are written outermost first, as in a memref. The
    hardware, and so the field names in diagnostics, count from the innermost
    dimension: `tile_dim0` is a tile's number of columns.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;

  let extraClassDeclaration = [{
  private:
    void registerDescriptorOps();
    void registerAtomOps();
    void registerLoopOps();

  public:
  }];
}

def TDM_DescriptorType : TypeDef<TDM_Dialect, "Descriptor"> {
  let mnemonic = "descriptor";
  let summary = "TDM descriptor";
  let description = [{
    All that the hardware needs to move one tile, in either direction. It lives
    in scalar registers, so it must be the same in every lane of a wave.
  }];
}

class TDM_Op<string mnemonic, list<Trait> traits = []>
    : Op<TDM_Dialect, mnemonic, traits>;

#endif // TDM_IR_TDMBASE_TD
