target_sources(MLIRTDM PRIVATE
  LoopOps.cpp
)
