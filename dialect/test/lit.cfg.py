"""Needs no site configuration: the tools come from PATH, and the linker from ROCM_PATH."""

import os

import lit.formats

config.name = "TDM"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_exec_root = lit_config.params.get("output")
config.substitutions.append((r"%s\b", '"%s"'))  # lit leaves a path with a space unquoted

if toolkit := os.environ.get("ROCM_PATH"):
    config.environment["ROCM_PATH"] = toolkit
    config.substitutions.append(("%{toolkit}", toolkit))
    config.available_features.add("toolkit")
