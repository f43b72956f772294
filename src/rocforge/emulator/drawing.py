"""Draws where a tile lies against its buffer."""

from rocforge.gpu.descriptor import Descriptor

_WIDTH = 48


def draw_tile(descriptor: Descriptor, buffer: str, address: int, size: int) -> str:
    """Bars along the tile's outermost dimension, or along the bytes if it has no stride."""
    element, iteration = descriptor.element_bytes, descriptor.iteration
    pitch = element * descriptor.strides[0] or element
    start = descriptor.global_address - address
    first = start // pitch
    advance = (iteration.passes - 1) * iteration.global_increment * element if iteration else 0
    rows = descriptor.rows or (0, descriptor.tile[0] - 1)
    low, high = first + min(rows), first + max(rows) + 1
    spans = {
        buffer: (0, -(-size // pitch)),
        "tensor_dim": (first, first + descriptor.remaining[0]),
        "all passes" if iteration else "the tile": (low, high - (-advance // pitch)),
    }
    left = min(0, first)
    right = max(end for label, (_, end) in spans.items() if label != "tensor_dim")
    scale, indent = _WIDTH / max(right - left, 1), max(map(len, spans))
    unit = "rows" if len(descriptor.tile) > 1 else "elements"
    lines = []
    for label, (begin, end) in spans.items():
        offset = min(int((begin - left) * scale), _WIDTH - 1)
        length = max(round((min(end, right) - left) * scale) - offset, 1) * (end > begin)
        bar = f"{' ' * offset}{'#' * length}"
        lines.append(f"  {label:{indent}} |{bar:{_WIDTH}}| {unit} {begin} to {end - 1}")
    if len(descriptor.tile) == 2:
        column, width = start % pitch // element, min(descriptor.tile[1], descriptor.remaining[1])
        lines.append(f"  it takes columns {column} to {column + width - 1} of {pitch // element}")
    return "\n".join(lines)
