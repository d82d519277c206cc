"""Mixture-of-Experts kernels for AMD GPUs, generated for one model and one card.

    layer = wavesmith.load(spec_text_or_bundle_path, "layer")
    out = layer(x=x, router=router, gate=gate, up=up, down=down)

The modules `checkpoint`, `distributed`, `pytorch` and `transformers` need PyTorch, and are imported by name.
"""

from wavesmith._command import import_spec
from wavesmith._device import Device, gpus
from wavesmith._kernel import Kernel, load
from wavesmith._native import BadArgument, Error, Unavailable, runtime
from wavesmith._signature import Signature, Tensor

__version__: str = runtime.ws_version().decode()
__all__ = [
    "BadArgument",
    "Device",
    "Error",
    "Kernel",
    "Signature",
    "Tensor",
    "Unavailable",
    "gpus",
    "import_spec",
    "load",
]
