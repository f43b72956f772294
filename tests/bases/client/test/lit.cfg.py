import os

import lit.formats

folders = [lit_config.params["build"], lit_config.params["tools"], os.defpath]

config.name = "client"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.test_exec_root = lit_config.params["build"]
config.environment["PATH"] = os.pathsep.join(folders)
