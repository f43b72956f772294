"""Build folders that are kept, and still give what a clean build gives."""
