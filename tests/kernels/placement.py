"""Where a tensor's bytes lie on the device."""

import ctypes as c
import mmap
from functools import partial

import binding
import numpy as np

GUARD = 256
MAP_NORESERVE = 0x4000
PROT_NONE = 0


def _padded(size, alignment):
    return ((size // alignment + 1) | 1) * alignment


def _allocate_exactly(device, size):
    """The address and what frees it. In `sim` untouched pages cost nothing, and the byte after the last faults."""
    if not device.name.startswith("sim:"):
        pointer = device.alloc(size)
        return pointer, partial(device.free, pointer)
    length = size + -size % mmap.PAGESIZE
    mapping = mmap.mmap(-1, length + mmap.PAGESIZE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
    end = c.addressof(c.c_char.from_buffer(mapping)) + length
    assert c.CDLL(None).mprotect(c.c_void_p(end), c.c_size_t(mmap.PAGESIZE), PROT_NONE) == 0
    return end - size, mapping.close


class Buffer:
    """Rows with guard bytes round and between them. An input's are NaNs, and an output's are checked.

    `layout` is "packed"; "aligned" or "odd", for padded strides with 16 bytes or the least legal alignment;
    or a pair of the first row's offset and the row stride. A packed input fills its allocation, so that `sim`
    or a sanitizer sees a load beyond it.
    """

    def __init__(self, device, info, data, layout):
        self.device, self.name, self.shape = device, info.name, data.shape
        data = data[(None,) * (3 - data.ndim)]
        experts, rows, size = data.shape
        if layout == "packed":
            offset, stride, expert_stride = 0, size, rows * size
        else:
            offset = 16 if layout == "aligned" else info.alignment
            offset, stride = layout if isinstance(layout, tuple) else (offset, _padded(size, offset))
            expert_stride = _padded(rows * stride, offset)
        margin = 0 if layout == "packed" and info.role == binding.INPUT else GUARD
        self.where = (data.shape, np.uint8), (margin + offset, (expert_stride, stride, 1))
        self.guard = 0xFF if info.role == binding.INPUT else 0xA5
        image = np.full(2 * margin + offset + experts * expert_stride, self.guard, np.uint8)
        self._rows(image)[...] = data
        self.size = image.size
        self.pointer, self.close = _allocate_exactly(device, self.size + (margin and -self.size % GUARD))
        device.write(self.pointer, image.tobytes())
        strides = () if layout == "packed" else (stride, expert_stride)
        self.tensor = binding.Tensor(self.pointer + margin + offset, *strides)

    def _rows(self, image):
        return np.ndarray(*self.where[0], image, *self.where[1])

    def read(self):
        image = np.frombuffer(self.device.read(self.pointer, self.size), np.uint8).copy()
        data = self._rows(image).copy()
        self._rows(image)[...] = self.guard
        assert (image == self.guard).all(), f"bytes outside {self.name} were written"
        return data.reshape(self.shape)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Sparse:
    """The slices of `data` along its first axis, at `indices` times `stride`. Nothing between is touched."""

    def __init__(self, device, info, data, _layout, *, stride, indices=None):
        self.device, self.shape = device, data.shape
        indices = indices or range(len(data))
        size = max(indices) * stride + data[0].size
        self.pointer, self.close = _allocate_exactly(device, size + -size % GUARD)
        self.places = [self.pointer + index * stride for index in indices]
        for place, part in zip(self.places, data, strict=True):
            device.write(place, part.tobytes())
        self.tensor = binding.Tensor(self.pointer, *((stride, 0) if len(info.shape) == 2 else (0, stride)))

    def read(self):
        parts = [self.device.read(place, self.shape[-1]) for place in self.places]
        return np.frombuffer(b"".join(parts), np.uint8).reshape(self.shape)


class Table:
    """Each expert in an allocation of its own, and their addresses. Those in `absent` have null ones."""

    def __init__(self, device, info, data, layout, absent=()):
        rows = len(info.shape) == 3
        if layout == "odd":  # only the rows may lack alignment
            layout = (16, _padded(data.shape[-1], info.alignment))
        experts = {e: Buffer(device, info, data[e], layout) for e in range(len(data)) if e not in absent}
        addresses = np.array(
            [experts[e].tensor.data if e in experts else 0 for e in range(len(data))], np.uint64
        )
        assert not (addresses % 16).any(), f"packed experts of {info.name} would end off 16 bytes"
        table = Buffer(device, info, addresses.view(np.uint8), "packed")
        self.buffers = [*experts.values(), table]
        self.tensor = binding.Tensor(table.tensor.data, self.buffers[0].tensor.row_stride if rows else 0)

    def close(self):
        for buffer in self.buffers:
            buffer.close()
