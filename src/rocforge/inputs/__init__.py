"""What a toolchain is made from: a project's recipes, sources and patches."""
