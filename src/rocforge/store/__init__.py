"""Results kept under keys: on this machine, in archives and in the shared cache."""
