"""Whether a Transformer fits in memory, and with which settings it would."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from untrained.encoders.trained.readers import Reader, has_ampere
from untrained.errors import InputError

_GB = 10**9
_SHORTER = [2**power for power in range(17, 6, -1)]


class Need(NamedTuple):
    weights: int  # how many
    longest: Sequence[tuple[Reader, int]]  # for each role, with its longest text's tokens
    device: torch.device
    keeps_layers: bool

    @property
    def length(self) -> int:
        return max((length for _, length in self.longest), default=0)

    def working_bytes(self, dtype: torch.dtype, max_length: int | None = None) -> int:
        each = (
            reader.batch_bytes(min(own, max_length or own), dtype, self.device, self.keeps_layers)
            for reader, own in self.longest
        )
        return max(each, default=0)

    def bytes(self, dtype: torch.dtype, max_length: int | None = None) -> int:
        return self.weights * dtype.itemsize + self.working_bytes(dtype, max_length)

    def check(self, title: str, dtype: torch.dtype, room: float) -> None:
        if self.bytes(dtype) <= room:
            return
        if ways := ", or with ".join(self._ways(dtype, room)):
            remedy = f"It would fit with {ways}."
        else:
            other = "device=cpu or a larger GPU" if self.device.type == "cuda" else "more memory"
            remedy = f"No encoder.dtype or encoder.max_length would make it fit: it needs {other}."
        raise InputError(
            f"{title} needs about {self.bytes(dtype) / _GB:,.1f} GB on {self.device} for its "
            f"weights in {_name(dtype)} and texts of up to {self.length:,} tokens, but may use "
            f"only {max(0, room) / _GB:,.1f} GB. {remedy}"
        )

    def _ways(self, dtype: torch.dtype, room: float) -> Iterator[str]:
        is_old_gpu = self.device.type == "cuda" and not has_ampere(self.device)
        half = torch.float16 if is_old_gpu else torch.bfloat16
        for own in (half, dtype) if dtype == torch.float32 else (dtype,):
            for length in (None, *(n for n in _SHORTER if n < self.length)):
                if self.bytes(own, length) <= room:
                    changes = {"dtype": own != dtype and _name(own), "max_length": length}
                    yield " ".join(f"encoder.{key}={v}" for key, v in changes.items() if v)
                    break


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
