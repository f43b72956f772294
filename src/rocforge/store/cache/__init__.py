"""The shared cache: entries of the store, packed, in a folder or on a server."""
