"""A layer's experts, spread over the ranks of a torch.distributed group."""

from collections.abc import Mapping

import torch
import torch.distributed as dist

from wavesmith._kernel import Kernel
from wavesmith._tensors import check, torch_device


class ExpertParallel:
    """Each rank holds the next run of experts, and has tokens of its own. All make it, and call it, together.

    kernel: an `experts` kernel for as many experts as this rank holds. Ranks may hold different numbers.
    tensors: this rank's slice of the weights, by the kernel's names.
    """

    def __init__(
        self, kernel: Kernel, tensors: Mapping[str, torch.Tensor], group: dist.ProcessGroup | None = None
    ) -> None:
        signature = kernel.signature
        shapes = {tensor.name: tensor.shape for tensor in signature.tensors}
        if signature.operation != "experts":
            raise signature.refuse(f"ranks need an `experts` kernel, and this is a `{signature.operation}`")
        if "shared_up" in shapes:
            raise signature.refuse("every rank that a token visits would add the shared expert; run it apart")
        self.kernel, self.tensors, self.group = kernel, dict(tensors), group
        self.device = torch_device(kernel.device)

        counts = torch.empty(dist.get_world_size(group), dtype=torch.int64, device=self.device)
        dist.all_gather_into_tensor(counts, torch.tensor([shapes["up"][0]], device=self.device), group)
        self.ends = counts.cumsum(0)[:, None, None]
        self.starts = self.ends - counts[:, None, None]
        self.first_expert = int(self.starts[dist.get_rank(group)])

    def exchange(self, rows: torch.Tensor, sent: list[int], received: list[int]) -> torch.Tensor:
        """Rows travel as bytes, which every back end carries."""
        result = rows.new_empty((sum(received), rows.shape[1]))
        dist.all_to_all_single(result.view(torch.uint8), rows.view(torch.uint8), received, sent, self.group)
        return result

    @torch.no_grad()
    def __call__(self, x: torch.Tensor, ids: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """Gives y for this rank's tokens, of which there may be none. `ids` count over all ranks' experts."""
        check(self.kernel._loaded, {"x": x, "ids": ids, "weights": weights})
        # A token goes once to each rank that has any of its experts, and the kernel there skips the others.
        visits = ((ids >= self.starts) & (ids < self.ends)).any(dim=2)
        tokens, counts = visits.nonzero()[:, 1], visits.sum(dim=1)
        arriving = torch.empty_like(counts)
        dist.all_to_all_single(arriving, counts, group=self.group)
        sent, received = counts.tolist(), arriving.tolist()

        # The ids and the weights are both 32 bits wide, so they travel as one.
        routes = self.exchange(torch.cat([ids, weights.view(torch.int32)], dim=1)[tokens], sent, received)
        their_ids, their_weights = routes.chunk(2, dim=1)
        parts = self.kernel(
            x=self.exchange(x[tokens].contiguous(), sent, received),
            ids=their_ids,
            weights=their_weights.view(torch.float32),
            first_expert=self.first_expert,
            **self.tensors,
        )["y"]

        # A rank has a token at most once, so adding rank by rank gives the same bits on every run.
        y = torch.zeros(x.shape, dtype=torch.float32, device=self.device)
        for rows, part in zip(
            tokens.split(sent), self.exchange(parts, received, sent).split(sent), strict=True
        ):
            y.index_add_(0, rows, part.float())
        return y.to(x.dtype)
