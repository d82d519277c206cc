"""`load`, and the kernel that it gives."""

import operator
import os
from pathlib import Path
from typing import Any

from wavesmith import _numpy
from wavesmith._device import default_name, open_device
from wavesmith._loaded import load_once
from wavesmith._native import BadArgument


class Kernel:
    """A kernel that is loaded on a device. Threads may share it."""

    def __init__(self, source: str | bytes, choice: str | int | None, device: str | None) -> None:
        self._source = source
        self._loaded = load_once(source, choice, open_device(device))
        self.signature = self._loaded.signature
        self.device = self._loaded.device

    def __call__(self, /, **arguments: Any) -> dict[str, Any]:
        """Takes tensors and scalars by name, and gives the outputs. It makes those that are left off."""
        if not hasattr(arguments.get(self._loaded.first), "data_ptr"):
            return _numpy.run(self._loaded, arguments)
        import wavesmith.pytorch

        return wavesmith.pytorch.run(self._loaded, arguments)

    def __repr__(self) -> str:
        return f'<wavesmith {self.signature.operation} "{self.signature.name}" on {self.device.name}>'

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._source, self.signature.name, self.device.name)


def read_source(source: str | bytes | os.PathLike[str]) -> str | bytes:
    # A spec cannot define a kernel without a table.
    if isinstance(source, bytes) or (
        isinstance(source, str) and "{" in source and not os.path.isfile(source)
    ):
        return source
    path = Path(source)
    try:
        return path.read_text(encoding="utf-8") if path.suffix == ".lua" else path.read_bytes()
    except UnicodeDecodeError as error:
        raise BadArgument(f"{path} is not UTF-8: {error}") from None


def load(
    source: str | bytes | os.PathLike[str],
    name: str | None = None,
    device: Any = None,
    *,
    layer: int | None = None,
) -> Kernel:
    """Loads a kernel, and compiles it unless the bundle or the cache has its code.

    source: a spec's text, a bundle's bytes, or the path of a bundle or of a .lua file.
    name: the kernel's, which may be left off where there is only one.
    device: "hip:N", "cuda:N", "sim:ARCH" or a torch.device. By default WAVESMITH_DEVICE, else the first GPU.
    layer: in place of `name`, takes the kernel whose `layers` has this one.
    """
    if name is not None and layer is not None:
        raise BadArgument("give a kernel's name or a layer, and not both")
    if device is not None and not isinstance(device, str):
        import wavesmith.pytorch

        device = wavesmith.pytorch.device_name(device)
    return Kernel(
        read_source(source),
        name if layer is None else operator.index(layer),
        default_name() if device is None else device,
    )
