target_sources(MLIRTDM PRIVATE
  ExpandIteration.cpp
  HoistDescriptors.cpp
  Induction.cpp
  LoopOps.cpp
  RecordSizeMultiples.cpp
  UpdatesToLLVM.cpp
)
