"""Random number generators that say they are on the GPU, and draw as the CPU's do."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

from typing import Any

import torch

from . import tensors

_Generator: Any = torch.Generator


class _AnyGenerator(type(_Generator)):  # type: ignore[misc]
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _Generator)


class Generator(_Generator, metaclass=_AnyGenerator):  # type: ignore[misc, unused-ignore]
    """The offset is for kernels that make their own numbers. PyTorch's operations leave it."""

    device = tensors.GPU
    _offset = 0

    def __new__(cls, device: Any = "cpu") -> Any:
        if not tensors.is_gpu(device):
            return _Generator(device)
        return super().__new__(cls)

    def manual_seed(self, seed: int) -> Any:
        self._offset = 0
        return super().manual_seed(seed)

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> Any:
        self._offset = offset
        return self


class _Default(Generator):
    """Operations that name no generator draw from the CPU's, so this one steers that."""

    get_state = staticmethod(torch.get_rng_state)
    set_state = staticmethod(torch.set_rng_state)
    initial_seed = staticmethod(torch.initial_seed)

    def manual_seed(self, seed: int) -> Any:
        torch.default_generator.manual_seed(seed)
        return super().manual_seed(seed)


DEFAULT = _Default(tensors.GPU)
