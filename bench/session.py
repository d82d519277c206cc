"""What the worker process does on the GPU. It holds the weights of one spec or one peer at a time."""

from collections.abc import Callable
from typing import Any

import graphs
import peers
import torch
from binding import INPUT, Bundle, Device, Kernel
from builds import Built
from floors import Ceilings
from results import Verdict
from tensors import PLAIN, Problem

# Twice the bounds of docs/numerics.md, since both builds may be that far from the truth.
TOLERANCES = {"router": 0, "gemm": 2e-4, "experts": 5e-2, "moe": 5e-2}
# A router's product that is summed in another order breaks a few near ties the other way.
REROUTED_SHARE = 0.01


class Launcher:
    """A loaded kernel with its tensors for one token count."""

    def __init__(self, kernel: Kernel, problem: Problem, tokens: int) -> None:
        self.kernel, self.tokens = kernel, tokens
        self.tensors = problem.tensors(tokens)
        self.copies = max(map(len, self.tensors.values()))
        self.scratch = torch.full(
            (kernel.scratch_size(tokens),), 0xFF, dtype=torch.uint8, device=problem.device
        )

    def __call__(self, number: int) -> None:
        pointers = {
            name: pool.data_ptr() + number % len(pool) * pool.stride(0) for name, pool in self.tensors.items()
        }
        self.kernel.launch(
            self.tokens,
            pointers,
            scratch=self.scratch.data_ptr(),
            scratch_size=len(self.scratch),
            stream=torch.cuda.current_stream().cuda_stream,
        )

    def outputs(self) -> dict[str, Any]:
        """The results of one call on the first copy."""
        self(0)
        torch.cuda.synchronize()
        written = [t for t in self.kernel.signature.tensors if t.role != INPUT]
        return {t.name: self.tensors[t.name][0].view(PLAIN[t.type]).clone() for t in written}


def difference(outputs: dict[str, Any], expected: dict[str, Any], operation: str) -> Verdict:
    """How far off each output is: its relative L2 difference, or for integers how many differ."""
    tolerance, notes, right = TOLERANCES[operation], [], True
    for name, got in outputs.items():
        want = expected[name]
        if not got.isfinite().all():
            return Verdict(False, f"{name} is not finite")
        if torch.equal(got.view(torch.uint8), want.view(torch.uint8)):
            continue
        if got.is_floating_point():
            off = float((got.double() - want.double()).norm() / want.double().norm())
            right &= tolerance > 0 and off <= tolerance + torch.finfo(got.dtype).eps
            notes.append(f"{name}:{off:.0e}")
        else:
            rows = int((got != want).any(-1).sum())
            right &= operation == "moe" and rows <= REROUTED_SHARE * len(got)
            notes.append(f"{name}:{rows}rows")
    return Verdict(right, ",".join(notes) or "equal")


class Session:
    place = "cuda"  # PyTorch's name for a hip device too

    def __init__(self, name: str) -> None:
        torch.cuda.set_device(name.replace("hip", self.place))
        torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured
        self.cache_bytes = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
        self.device = Device(name)
        self.kernels: dict[Any, Kernel] = {}
        self.key: object = None
        self.held: Any = None
        self.expected: dict[Any, dict[str, Any]] = {}

    def _hold(self, key: object, make: Callable[[], Any]) -> Any:
        if key != self.key:
            self.held, self.expected = None, {}
            torch.cuda.empty_cache()
            self.held, self.key = make(), key
        return self.held

    def _launcher(self, built: Built, tokens: int, *, rotate: bool = True) -> Launcher:
        if built.bundle not in self.kernels:
            with Bundle(built.bundle) as bundle:
                self.kernels[built.bundle] = Kernel(bundle, self.device, built.kernel)
        kernel = self.kernels[built.bundle]
        problem = self._hold(
            built.spec, lambda: Problem(kernel.signature, self.place, self.cache_bytes, rotate=rotate)
        )
        return Launcher(kernel, problem, tokens)

    def time(self, built: Built, tokens: int) -> float:
        launcher = self._launcher(built, tokens)
        return graphs.time_us(launcher, launcher.copies)

    def steps(self, built: Built, tokens: int) -> dict[str, float]:
        launcher = self._launcher(built, tokens)
        return graphs.step_times_us(launcher, launcher.copies)

    def scratch_size(self, built: Built, tokens: int) -> int:
        return len(self._launcher(built, tokens).scratch)

    def compare(self, built: Built, reference: Built, tokens: int, once: bool = False) -> Verdict:
        """With `once`, there is one copy of the weights, and the launch is marked for a profiler."""
        launcher = self._launcher(built, tokens, rotate=not once)
        if once:
            with torch.cuda.profiler.profile():
                outputs = launcher.outputs()
        else:
            outputs = launcher.outputs()
        key = (reference.bundle, tokens)
        if key not in self.expected:
            same = reference.bundle == built.bundle
            self.expected[key] = outputs if same else self._launcher(reference, tokens).outputs()
        return difference(outputs, self.expected[key], launcher.kernel.signature.operation)

    def time_peer(self, operation: str, shape: tuple[Any, ...], tokens: int) -> float:
        make = getattr(peers, operation)
        peer = self._hold((operation, shape), lambda: make(self.place, self.cache_bytes, *shape))
        return graphs.time_us(*peer(tokens))

    def ceilings(self, side: int, copy_bytes: int) -> Ceilings:
        a, b, product = torch.randn(3, side, side, device=self.place).bfloat16()
        source, copy = torch.randn(2, copy_bytes // 4, device=self.place)
        one = source[:1].clone()
        # An elementwise kernel, since a graph would hand copy_ to the copy engine.
        copy_us = graphs.time_us(lambda _: torch.neg(source, out=copy), 1)
        launch_us = graphs.time_us(lambda _: one.neg_(), 1)
        product_us = graphs.time_us(lambda _: torch.mm(a, b.t(), out=product), 1)
        return Ceilings(2 * copy_bytes / copy_us, 2 * side**3 / product_us, launch_us)
