"""Images, and running rocforge's commands in them."""
