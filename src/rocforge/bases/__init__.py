"""Prebuilt LLVMs that an overlay starts from."""
