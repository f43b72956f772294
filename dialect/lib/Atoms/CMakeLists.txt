target_sources(MLIRTDM PRIVATE
  AtomGeometry.cpp
  AtomOps.cpp
  AtomTypes.cpp
  ClusterAttr.cpp
  ExpandAtoms.cpp
  LowerAtoms.cpp
)
