"""What the names mean that only a function of loops has, such as its counters and its buffers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

# By a pattern for the name that the writer asked for. The first pattern that fits applies.
_MEANINGS = {
    "rng": "the source of random numbers",
    "sweeps": "how many sweeps to make",
    "sweep": "the number of the present sweep",
    "warming_up": "whether the moves are still being tuned",
    "wanted": "for each sweep, whether to draw the latents that were integrated out",
    "held": "for each latent that may be held, whether it keeps its value",
    r"(.)\1*": "a counter along one axis",
    "valuee*": "the place of a value among those that a latent can take",
    "attempt": "a counter of proposals",
    "drawn": "a value that has just been drawn",
    # Linear algebra
    "block": "some matrices side by side",
    "vector": "the components of a vector expression",
    "product": "a product of two matrices",
    "inner": "one entry of a product of two matrices",
    "dot": "a dot product",
    "square": "a sum of squares",
    "total": "a sum over components, or over a label's values",
    "root": "a triangular root U of the matrix U'U",
    "stack": "rows, held as columns, that wait to be taken into a root",
    "stacked": "how many rows a stack holds",
    "draw_jointly": "the function that makes a joint draw, given its workspace",
    "row": "the present row of a joint draw's design",
    "entry": "the present entry of a joint draw's sparse design",
    # Rows that are sorted by element
    "owners": "for each row, the elements that it belongs to",
    "rows": "the numbers of the rows, sorted by element",
    "starts": "where each element's rows begin among the sorted ones",
    "place": "a position among the sorted rows, or among the counts that are not 0",
    # Slice steps, and Metropolis steps for a block
    "search": "the state of a slice step",
    "pair": "the total of the two shares that a slice step trades between",
    "recorded": "how many past values of a block have been stored",
    "one|other": "the place of a past value; a proposal steps along the difference of two",
    "factor": "the multiple of that difference that a proposal steps by",
    "inside": "whether a proposal is within the support",
    "height": "the log kernel at a proposal",
    "level": "the log kernel at a block's present value, or a uniform draw below a total weight",
    # Collapsed labels
    "score": "if it has an entry, the log probability of the moves that were made",
    "no_score": "an empty score, which asks for no log probability",
    "weights": "the weight of each value of a label, or its log",
    "chance": "the probability of the value that was drawn",
    "cancels": "whether taking a row out has cost a statistic too many digits",
    "first_rows": "for each element, the start of the linked list of its rows",
    "links": "each row's two neighbours in such a list",
    "linked": "the present row of such a list",
    "part": "the triangular root of one row's part of a matrix",
    "gap": "a row's difference from the running mean",
    "step": "the multiple of the gap that moves the mean",
    "share": "the multiple of the gap's square that moves the scatter",
    "rest": "each value's weight, without the factor (prior + count)",
    "rest_sum": "the sum of rest over the values",
    "prior": "what is added to a count in a value's weight",
    "counted": "the sum of count * rest",
    "running": "the running totals of count * rest",
    "new": "the next value of one entry of rest",
    "last": "a code of the row that rest was last computed for",
    "listed": "a position in a list of the counts that are not 0",
    # Names that are made from another
    "(.+)_draws": r"\1 after each sweep",
    "(.+)_log_weights": r"the log weight of each value of \1",
    "(.+)_log_pairs": r"the log weight of each pair of neighbouring values of \1",
    "(.+)_labels": r"the places of the values that are drawn for the chain \1",
    "(.+)_widths": r"the tuned widths of the slice steps for \1",
    "(.+)_history": r"the past values of \1 that proposals are made from",
    "(.+)_before": r"a copy of \1, from which a change can be undone",
    "(.+)_weight": r"the total weight of the rows in \1",
    "(.+)_places": r"each row's value that the threshold in \1 is compared with",
    "(.+)_order": r"the rows of \1, in the order of those values",
    "(.+)_(below|above)": r"each row's term in \1 if it is \2 the threshold",
    "(.+)_peak": r"how large \1 has been, by which cancellation is judged",
    "(.+)_nonzero": r"lists of where \1 is not 0",
    "(.+)_lengths": r"the lengths of the lists of where \1 is not 0",
    "(.+)_fixed": r"a part of the predictive with \1 integrated out that no label changes",
    "(.+)_kept": r"a part of the predictive with \1 integrated out, kept until its rows change",
    "move_(.+)": r"the function that moves \1, with some latents integrated out",
    "(.+)_fresh": r"whether the updates of an element of \1 are those of its present rows",
    "by_(.+)": r"a part of the log kernel that all elements share, at each value of \1",
    "row_(.+)": r"the index \1 of the present row",
    "element_(.+)": r"the index \1 of the element that the present row belongs to",
    "own_(.+)": r"\1 at the element that is being moved",
}


def definitions(wishes: Mapping[str, str]) -> Iterator[str]:
    """A line for each meaning, with all its names. `wishes` has what each name was asked for as."""
    names: dict[str, list[str]] = {}
    for name, wish in wishes.items():
        for pattern, meaning in _MEANINGS.items():
            if match := re.fullmatch(pattern, wish):
                names.setdefault(match.expand(meaning), []).append(name)
                break
    return (f"{', '.join(each)}: {meaning}" for meaning, each in names.items())
