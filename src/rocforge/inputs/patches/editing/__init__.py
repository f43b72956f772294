"""Git work trees in which a patch is edited, and from which it is saved."""
