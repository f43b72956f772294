"""What holds for a kernel on any device: code objects, launches, descriptors and faults."""
