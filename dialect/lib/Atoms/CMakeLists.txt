target_sources(MLIRTDM PRIVATE
  AtomOps.cpp
)
