"""Text from outside, made safe to export and to store."""


def encodable(text: str) -> str:
    """A plain `str` that UTF-8 can hold, with "?" in place of each lone surrogate.

    JavaScript can cut a surrogate pair in two, and Python reads a path's stray bytes as surrogates.
    """
    # `str.__str__` unwraps a string enum.
    return str.__str__(text) if text.isascii() else text.encode(errors="replace").decode()


def safe_text(value: object, most: int = 256) -> str | None:
    """The text, bounded and encodable. None for what is empty or is no string."""
    return encodable(value[:most]) if value and isinstance(value, str) else None
