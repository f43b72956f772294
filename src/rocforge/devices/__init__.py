"""The places where a kernel can run: a GPU through HIP, or the emulator."""
