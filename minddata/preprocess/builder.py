"""The builder itself."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from minddata.core import check
from minddata.preprocess.chain import Chain, blamed_on
from minddata.preprocess.info import InputInfo, OutputInfo
from minddata.preprocess.model import Model
from minddata.preprocess.port import Port
from minddata.preprocess.resolve import input_chain, output_chain
from minddata.preprocess.step import Step

Info = TypeVar("Info")


class PrePostProcessor:
    """Describe the caller's data and the steps to a model's inputs and from its outputs.

    >>> x = Port("x", "float32", (1, 2))
    >>> ppp = PrePostProcessor(Model([x], [x]))
    >>> _ = ppp.input().tensor().set_element_type("uint8")
    >>> _ = ppp.input().preprocess().convert_element_type().scale(4)
    >>> ppp.build()(np.uint8([[2, 6]])).tolist()
    [[0.5, 1.5]]
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError(f"model must be a preprocess.Model, not {model!r}")
        self._model = model
        self._inputs = [InputInfo() for _ in model.inputs]
        self._outputs = [OutputInfo() for _ in model.outputs]

    def input(self, key: str | int | None = None) -> InputInfo:
        """The input with this name or index; without either, the only one."""
        return self._inputs[_position("input", self._model.inputs, key)]

    def output(self, key: str | int | None = None) -> OutputInfo:
        """The output with this name or index; without either, the only one."""
        return self._outputs[_position("output", self._model.outputs, key)]

    def build(self) -> Model:
        """Check everything, and give a new model that includes the steps."""
        return self._model.between(
            _chains("input", self._model.inputs, self._inputs, input_chain),
            _chains("output", self._model.outputs, self._outputs, output_chain),
        )

    def __repr__(self) -> str:
        """Each step with the data after it, or why it cannot be built yet."""
        lines: list[str] = []
        for port, before in zip(self._model.inputs, self._inputs, strict=True):
            lines += _describe("input", port, before, input_chain, before.preprocess().steps)
        for port, after in zip(self._model.outputs, self._outputs, strict=True):
            lines += _describe("output", port, after, output_chain, after.postprocess().steps)
        return "\n".join(lines)


def _position(kind: str, ports: Sequence[Port], key: object) -> int:
    names = [port.name for port in ports]
    if key is None:
        if len(ports) > 1:
            raise ValueError(f"the model's {kind}s are {names}; give {kind}() a name or an index")
        return 0
    if not isinstance(key, str):
        return check.integer(f"the {kind} index", key, 0, len(ports) - 1)
    if key not in names:
        raise ValueError(f"there is no {kind} {key!r}; the model's {kind}s are {names}")
    return names.index(key)


def _chains(
    kind: str, ports: Sequence[Port], infos: Sequence[Info], resolve: Callable[[Port, Info], Chain]
) -> list[Chain]:
    chains = []
    for index, (port, info) in enumerate(zip(ports, infos, strict=True)):
        with blamed_on(f"{kind} {port.name or index!r}"):
            chains.append(resolve(port, info))
    return chains


def _describe(
    kind: str, port: Port, info: Info, resolve: Callable[[Port, Info], Chain], steps: Sequence[Step]
) -> Iterator[str]:
    try:
        chain = resolve(port, info)
    except (TypeError, ValueError) as error:
        yield f"{kind} {port}"
        yield from (f"  {step}" for step in steps)
        yield f"  cannot be built: {error}"
        return
    yield f"{kind} {' + '.join(map(str, chain.planes))}"
    for index, (step, form) in enumerate(zip(chain.steps, chain.declared[1:], strict=True)):
        yield f"  {'implicit ' * (index >= len(steps))}{step} -> {form}"
