"""The labels on the axes of pandas and xarray inputs, which must agree where the axes are paired.

Formulas pair numbers by position. That is wrong when two paired axes have the same labels in
another order, so such inputs are refused, or reordered if a model already knows the order of a
vector's components. Unrelated labels, such as those of a series and its lag, pair by position.
Neither library is imported: their objects are known by their attributes.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

# What an axis runs over: a size's name, a batch axis counted from the last (-1, -2), or the rows.
Role = str | int
_ROWS: Role = 0

UNLABELLED = frozenset({np.ndarray, float, int, bool, np.float64, np.int64, type(None)})
_REMEMBERED = 8  # sets of labels for each role: a sliding window brings a new set with every row
_BY_POSITION = "or pass numpy.asarray({name}) to pair them by position"


class Axis(NamedTuple):
    """One labelled axis of the input called `source`."""

    source: str
    role: Role
    dimension: Any  # its name in xarray, or None
    labels: Any  # a pandas index or a tuple; empty if the axis has only a name


Axes = tuple[Axis, ...]


def align(
    inputs: Mapping[str, Any],
    sizes: Mapping[str, tuple[str, ...]],
    known: Axes = (),
    *,
    rows: bool = False,
) -> tuple[Mapping[str, Any], Axes]:
    """The inputs with their components in the `known` order, and all the labelled axes.

    `sizes` names the last axes of each input that is to be read. The axes before them are batch
    axes, except that the first is the observations if `rows` is true.
    """
    found: Axes = ()
    for name, own_sizes in sizes.items():
        raw = inputs.get(name)
        if type(raw) in UNLABELLED or not (described := _describe(name, raw)):
            continue
        depth = len(described) - len(own_sizes)
        if depth < 0:
            continue  # its shape is refused when it is read
        roles: list[Role] = [*range(-depth, 0), *own_sizes]
        if rows and depth:
            roles[0] = _ROWS
        axes = [Axis(name, role, *pair) for role, pair in zip(roles, described, strict=True)]
        _refuse_transposed(axes, known + found)
        for position, axis in enumerate(axes):
            if order := _order_to_match(axis, known):
                raw = np.take(np.asarray(raw), order, position)
                inputs = {**inputs, name: raw}
                axis = axis._replace(labels=tuple(axis.labels[k] for k in order))
            _refuse_reordered(axis, known + found)
            if axis.dimension is not None or len(axis.labels):
                found += (axis,)
    return inputs, known + found


def remember(*parts: Axes) -> Axes:
    """What a model keeps of these axes, which must agree: all but the rows, as plain tuples."""
    kept: Axes = ()
    for part in parts:
        for axis in part:
            if axis.role == _ROWS:
                continue
            axis = Axis(*axis[:3], tuple(axis.labels))
            alike = [other[2:] for other in kept if other.role == axis.role]
            if axis[2:] not in alike:
                _refuse_transposed([axis], kept)
                _refuse_reordered(axis, kept)
                kept += (axis,) if len(alike) < _REMEMBERED else ()
    return kept


def of_components(axes: Axes) -> Axes:
    """The axes that outlast a change of the batch: those of vectors and matrices."""
    return tuple(axis for axis in axes if isinstance(axis.role, str))


def of_batch(axes: Axes) -> Axes:
    return tuple(axis for axis in axes if not isinstance(axis.role, str))


def indexed(axes: Axes, shape: tuple[int, ...], index: Any) -> Axes:
    """The labelled axes of `batch[index]`, for a batch of this shape."""
    if getattr(index, "dtype", None) == np.dtype(bool) and index.ndim == len(shape):
        align({"the index": index}, {"the index": ()}, axes)
    kept = of_components(axes)
    for axis in of_batch(axes):
        old = int(axis.role)
        positions = np.broadcast_to(np.indices(shape, sparse=True)[old], shape)[index]
        varying = [k for k in range(-positions.ndim, 0) if np.diff(positions, axis=k).any()]
        if len(varying) == 1:
            line = np.moveaxis(positions, varying[0], -1).flat[: positions.shape[varying[0]]]
            labels = tuple(axis.labels[k] for k in line) if len(axis.labels) == shape[old] else ()
            kept += (axis._replace(role=varying[0], labels=labels),)
    return kept


def concatenated(parts: list[Axes], depth: int) -> Axes:
    """The labelled axes of batches with `depth` axes, joined along the first."""
    others = remember(*(tuple(axis for axis in part if axis.role != -depth) for part in parts))
    firsts = [[axis for axis in part if axis.role == -depth] for part in parts]
    if not all(firsts):
        return others
    labels = tuple(label for first in firsts for label in first[0].labels)
    return (*others, firsts[0][0]._replace(labels=labels))


def refuse_shuffled_codes(axes: Axes, role: Role) -> None:
    """Codes choose positions along this axis, so labels that look like codes must be in order."""
    for axis in axes:
        codes = Axis("the codes", role, None, range(len(axis.labels)))
        if axis.role == role and _same_labels(axis.labels, codes.labels):
            _refuse_reordered(axis, [codes])


def _describe(name: str, raw: Any) -> list[tuple[Any, Any]]:
    """The dimension's name and the labels of each axis; nothing if the input has no labels."""
    if isinstance(raw, list | tuple):
        return _describe_items(name, raw)
    if hasattr(raw, "dims") and hasattr(raw, "indexes"):  # xarray, whose default names are dim_0...
        return [
            (None if dimension == f"dim_{k}" else dimension, raw.indexes.get(dimension, ()))
            for k, dimension in enumerate(raw.dims)
        ]
    if hasattr(raw, "axes"):  # pandas; a lazy index, which can't look labels up, is left unread
        return [(None, index if hasattr(index, "get_indexer") else ()) for index in raw.axes]
    if hasattr(raw, "columns"):  # a frame that labels only its columns
        return [(None, ()), (None, tuple(getattr(raw, "column_names", raw.columns)))]
    return []


def _describe_items(name: str, items: Any) -> list[tuple[Any, Any]]:
    """A list of labelled rows has the labels of its first, with which the others must agree."""
    if not items or type(items[0]) in UNLABELLED or not (first := _describe(name, items[0])):
        return []
    roles = dict.fromkeys((f"{name}[{k}]" for k in range(len(items))), ())
    _, known = align({f"{name}[0]": items[0]}, roles)
    for label, item in zip(roles, items, strict=True):
        align({label: item}, {label: ()}, known)
    return [(None, ()), *first]


def _same_order(a: Any, b: Any) -> bool:
    if hasattr(a, "equals") and hasattr(b, "equals"):
        return a.equals(b)
    return len(a) == len(b) and tuple(a) == tuple(b)


def _same_labels(a: Any, b: Any) -> bool:
    """Whether they have the same labels, each as often, in whatever order."""
    if len(a) != len(b) or not len(a):
        return False
    if hasattr(a, "isin") and hasattr(b, "isin"):  # pandas is quicker, and finds NaN equal to NaN
        if not a.isin(b).all():
            return False
        if a.is_unique:
            return True
    return Counter(a) == Counter(b)


def _is_reordered(a: Any, b: Any) -> bool:
    return not _same_order(a, b) and _same_labels(a, b)


def _order_to_match(axis: Axis, known: Axes) -> list[int]:
    """The positions that put components in a known order; empty if there is none to put them in."""
    for other in of_components(known):
        if other.role == axis.role and _is_reordered(axis.labels, other.labels):
            positions = {label: k for k, label in enumerate(axis.labels)}
            if len(positions) == len(axis.labels) and positions.keys() == set(other.labels):
                return [positions[label] for label in other.labels]
    return []


def _refuse_reordered(axis: Axis, others: Iterable[Axis]) -> None:
    for other in others:
        if other.role != axis.role or _same_order(axis.labels, other.labels):
            continue
        if _same_labels(axis.labels, other.labels):
            fault = "the same labels in another order"
        elif isinstance(axis.role, str) and _moves_a_name(axis.labels, other.labels):
            fault = "some of the same labels in other places"
        else:
            continue
        raise ValueError(
            f"{axis.source} and {other.source} have {fault} along {_in_words(axis.role)}: "
            f"{_first_few(axis.labels)} and {_first_few(other.labels)}. Put them in one order, "
            f"as with .reindex, {_BY_POSITION.format(name=axis.source)}"
        )


def _moves_a_name(a: Any, b: Any) -> bool:
    """Whether a name is in both, in different places. Numbers and dates may slide, as lags do."""
    names = {label for label in a if isinstance(label, str)} & set(b)
    return len(a) == len(b) and any(x in names and x != y for x, y in zip(a, b, strict=True))


def _refuse_transposed(axes: list[Axis], others: Axes) -> None:
    """Refuse an input that has, on one axis, the name or the labels that belong on another."""
    own = {axis.role: axis for axis in axes}
    for axis in axes:
        if any(other.role == axis.role and _is_same_axis(axis, other) for other in others):
            continue
        for other in others:
            if other.role in own:
                misplaced = not _is_same_axis(own[other.role], other) and _is_same_axis(axis, other)
            else:  # two sizes may share a dimension, as a vector and its lag do
                both_sizes = isinstance(axis.role, str) and isinstance(other.role, str)
                misplaced = not both_sizes and _is_same_dimension(axis, other)
            if misplaced:
                what = repr(axis.dimension) if axis.dimension else _first_few(axis.labels)
                raise ValueError(
                    f"{axis.source} has {what} along {_in_words(axis.role)}, but {other.source} "
                    f"has it along {_in_words(other.role)}. Transpose one of them, "
                    f"{_BY_POSITION.format(name=axis.source)}"
                )


def _is_same_dimension(a: Axis, b: Axis) -> bool:
    return a.dimension is not None and a.dimension == b.dimension


def _is_same_axis(a: Axis, b: Axis) -> bool:
    """By name if both have one, or else by labels other than 0, 1, 2..., which any may have."""
    if a.dimension is not None and b.dimension is not None:
        return _is_same_dimension(a, b)
    if len(a.labels) != len(b.labels) or len(a.labels) < 2 or _starts_as_a_count(a.labels):
        return False
    return _same_order(a.labels, b.labels) or _same_labels(a.labels, b.labels)


def _starts_as_a_count(labels: Any) -> bool:
    return list(labels[:100]) == list(range(min(len(labels), 100)))


def _in_words(role: Role) -> str:
    if isinstance(role, str):
        return f"the components of size {role}"
    return "the rows" if role == _ROWS else f"batch axis {role}"


def _first_few(labels: Any) -> str:
    return f"[{', '.join(map(str, labels[:5]))}{', ...' * (len(labels) > 5)}]"
