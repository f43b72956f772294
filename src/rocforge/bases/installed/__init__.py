"""An LLVM install prefix that somebody else built, in a folder or an archive."""
