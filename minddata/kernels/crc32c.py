"""CRC-32C (Castagnoli), for other kernels to call on each record."""

from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from minddata.core.typing import Array
from minddata.kernels.jit import kernel

_POLYNOMIAL = 0x82F63B78
_ONES, _BYTE, _EIGHT = np.uint64(0xFFFFFFFF), np.uint64(0xFF), np.uint64(8)


def _tables() -> Array:
    """Row `n` has the effect of a byte that `n` others follow."""
    row = np.arange(256, dtype=np.uint32)
    rows = []
    for _ in range(8):
        for _ in range(8):
            row = (row >> 1) ^ (row & 1) * np.uint32(_POLYNOMIAL)
        rows.append(row)
    return np.stack(rows)


def _has_instruction() -> bool:
    if numba.config.CPU_NAME or numba.config.CPU_FEATURES:  # compiling for another machine
        return False
    is_x86 = binding.get_process_triple().startswith("x86_64")
    return is_x86 and bool(binding.get_host_cpu_features().get("sse4.2"))


_TABLES = _tables()


@intrinsic  # type: ignore[untyped-decorator]
def _instruction(typing_context: Any, crc: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        function = get_or_insert_function(builder.module, kind, "llvm.x86.sse42.crc32.64.64")
        return builder.call(function, arguments)

    return numba.uint64(numba.uint64, numba.uint64), build


@kernel
def _words_by_instruction(words: Array) -> Any:
    crc = _ONES
    for word in words:
        crc = _instruction(crc, word)
    return crc


@kernel
def _words_by_table(words: Array) -> Any:
    crc = _ONES
    for word in words:
        word ^= crc
        crc = np.uint64(0)
        for row in range(7, -1, -1):
            crc ^= _TABLES[row, word & _BYTE]
            word >>= _EIGHT
    return crc


_words = _words_by_instruction if _has_instruction() else _words_by_table


@kernel
def crc32c(data: Array) -> int:
    whole = len(data) - len(data) % 8
    crc = _words(data[:whole].view(np.uint64))
    for byte in data[whole:]:
        crc = _TABLES[0, (crc ^ byte) & _BYTE] ^ (crc >> _EIGHT)
    return np.int64(crc ^ _ONES)  # type: ignore[return-value]
