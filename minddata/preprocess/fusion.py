"""Joins actions into as few passes over the pixels as give the same bits."""

from collections.abc import Iterable

from minddata.preprocess.actions import Action, Convert, Pass, Select, Transpose, View


def fuse(actions: Iterable[Action]) -> list[Action]:
    fused: list[Action] = []
    # Transpositions wait, so that the two around each pass cancel and the last one joins a pass.
    order: tuple[int, ...] = ()
    for action in actions:
        if isinstance(action, Transpose):
            order = tuple(order[axis] for axis in action.order) if order else action.order
            if order == tuple(range(len(order))):
                order = ()
            continue
        if order and isinstance(action, Select):
            action = action.before(order)
        elif order and not isinstance(action, Convert):
            _append(fused, Transpose(order))
            order = ()
        _append(fused, action)
    if order:
        _append(fused, Transpose(order))
    return fused


def _append(fused: list[Action], action: Action) -> None:
    last = fused[-1] if fused else None
    if isinstance(last, Pass) and (joined := last.then(action)):
        fused[-1] = joined
    elif isinstance(last, Convert) and isinstance(action, Select | Transpose | View):
        fused.pop()  # convert only what is picked
        _append(fused, action)
        _append(fused, last)
    elif isinstance(last, Convert) and last.only_widens_bytes and isinstance(action, Pass):
        fused[-1] = action  # a pass widens what it reads
    else:
        fused.append(action)
