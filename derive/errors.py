"""The two ways in which a model is refused."""


class ModelError(Exception):
    """The text is not a valid model. The message gives the line, the cause and the cure."""


class NotConjugate(Exception):
    """The model is valid but has no closed form. The message names the term in the way."""
