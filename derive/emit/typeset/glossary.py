"""The notation that a document has used, so that it can define that and nothing else."""

from __future__ import annotations

from .statements import in_words


class Glossary:
    """Phrases that complete "We write", such as "B for the beta function", by their subjects."""

    def __init__(self) -> None:
        self._phrases: dict[str, str] = {}
        self._settled: set[str] = set()
        self._remarks: dict[str, str] = {}

    def note(self, subject: str, phrase: str, *, for_now: bool = False) -> None:
        """Keep the first phrase on a subject. One that is `for_now` gives way to one that isn't."""
        if subject not in self._phrases or not (for_now or subject in self._settled):
            self._phrases[subject] = phrase
        if not for_now:
            self._settled.add(subject)

    def remark(self, subject: str, sentence: str) -> None:
        """Keep the first sentence on a convention that is no symbol."""
        self._remarks.setdefault(subject, sentence)

    def sentences(self) -> str:
        """All the phrases and then the remarks, or nothing if there are none."""
        phrases = "".join(in_words(list(self._phrases.values())))
        return " ".join([*[f"We write {phrases}."] * bool(phrases), *self._remarks.values()])
