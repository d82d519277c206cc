"""The least time that a call can take, from its signature and the card's measured ceilings."""

from typing import NamedTuple

from binding import Signature


class Ceilings(NamedTuple):
    bytes_per_us: float  # of a large copy, reads and writes counted
    operations_per_us: float  # of a large bf16 product
    launch_us: float  # of a kernel with one load and one store


def _slots(signature: Signature) -> int:
    return next((t.shape[-1] for t in signature.tensors if t.name == "ids"), 1)


def expert_bytes(signature: Signature, tokens: int) -> float:
    """The weights of the experts that evenly spread tokens are expected to choose."""
    size = sum(t.bytes_at(tokens) for t in signature.tensors if len(t.shape) == 3)
    return size * (1 - (1 - _slots(signature) / signature.experts) ** tokens) if size else 0


def floor_us(signature: Signature, tokens: int, ceilings: Ceilings) -> float:
    moved = expert_bytes(signature, tokens)
    moved += sum(t.bytes_at(tokens) for t in signature.tensors if len(t.shape) < 3)
    products = sum(
        t.shape[-2] * t.shape[-1] * (_slots(signature) if len(t.shape) == 3 else 1)
        for t in signature.matrices
    )
    return max(
        moved / ceilings.bytes_per_us, 2 * tokens * products / ceilings.operations_per_us, ceilings.launch_us
    )
