# Built only when something links to it.
add_tdm_library(MLIRCAPITDM EXCLUDE_FROM_ALL Dialect.cpp)
target_link_libraries(MLIRCAPITDM PUBLIC MLIRTDMPipelines)
