"""A callable with declared inputs and outputs, and the steps built around it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from minddata.core import check
from minddata.ops.base import Op, Transform
from minddata.preprocess.chain import Chain
from minddata.preprocess.port import Port, fits
from minddata.preprocess.stages import Declared, Forward, steps_op


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Model(Transform):
    """`forward` takes an array for each input, and returns the outputs. By default it is identity.

    Call a model with its inputs, or pass it to `map`. Several outputs come back as a tuple.

    >>> x = Port("x", "float32", (None, 2))
    >>> Model([x], [x], forward=lambda batch: batch * 2)(np.float32([[1, 2]])).tolist()
    [[2.0, 4.0]]
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    forward: Callable[..., Any] | None
    _ops: tuple[Op, ...]

    def __init__(
        self,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        forward: Callable[..., Any] | None = None,
    ) -> None:
        inputs, outputs = _as_ports("inputs", inputs), _as_ports("outputs", outputs)
        ops: tuple[Op, ...] = ()
        if forward is None:
            _check_identity(inputs, outputs)
        elif callable(forward):
            call = Forward(forward, inputs, outputs)
            ops = (Declared(call, "forward", call.infer),)
        else:
            raise TypeError(f"forward must be callable, not {forward!r}")
        self._set(inputs=inputs, outputs=outputs, forward=forward, _ops=ops)

    def parts(self) -> Sequence[Op]:
        return self._ops or (steps_op("Model", [Chain((p,), (), p) for p in self.inputs]),)

    def between(self, before: Sequence[Chain], after: Sequence[Chain]) -> Model:
        """A new model, with a chain before each input and one after each output."""
        ops = [steps_op("preprocess", before), *self._ops]
        if self.forward is not None or any(chain.steps for chain in after):
            ops.append(steps_op("postprocess", after))
        built = Model.__new__(Model)
        built._set(
            inputs=_as_ports("inputs", [port for chain in before for port in chain.planes]),
            outputs=tuple(chain.result for chain in after),
            forward=self.forward,
            _ops=tuple(ops),
        )
        return built

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, ports)) for ports in (self.inputs, self.outputs))
        return f"Model({inputs} -> {outputs})"


def _as_ports(name: str, value: object) -> tuple[Port, ...]:
    ports = check.items(name, value)
    if not all(isinstance(port, Port) for port in ports):
        raise TypeError(f"{name} must be a list of Port, not {value!r}")
    names = [port.name for port in ports if port.name is not None]
    if not ports or len(set(names)) < len(names):
        raise ValueError(f"{name} must hold at least one port, and each name once; not {names}")
    return ports


def _check_identity(inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
    pairs = zip(inputs, outputs, strict=True)
    if len(inputs) != len(outputs) or not all(
        a.dtype == b.dtype and fits(a.shape, b.shape) for a, b in pairs
    ):
        raise ValueError("without forward, outputs must have the dtypes and shapes of inputs")
