include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Client_Dialect : Dialect {
  let name = "client";
  let cppNamespace = "client";
}

// MLIR's prebuilt code finds traits and interfaces by a type's identity, so these show whether two
// compilers agree on that.
def PureOp : Op<Client_Dialect, "pure", [Pure]> {
  let results = (outs I32);
}

def ImpureOp : Op<Client_Dialect, "impure", [MemoryEffects<[MemWrite]>]> {
  let results = (outs I32);
}

def EndOp : Op<Client_Dialect, "end", [Terminator]>;

def IsolatedOp : Op<Client_Dialect, "isolated", [IsolatedFromAbove, NoTerminator]> {
  let regions = (region AnyRegion);
}
