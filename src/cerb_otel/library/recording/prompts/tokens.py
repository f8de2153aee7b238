"""Estimates how many tokens a text has, with no tokenizer."""

import string

from msgspec import Struct


def _table(**classes: str) -> bytes:
    """For `bytes.translate`: each character becomes its class's name, and any other a dash."""
    names = {ord(each): ord(name) for name, members in classes.items() for each in members}
    return bytes(names.get(byte, ord("-")) for byte in range(256))


_LETTERS = _table(a=string.ascii_lowercase, A=string.ascii_uppercase)
_MARKS = _table(p=string.punctuation)
_SPACES = _table(s=" \t\r\n")
_DIGITS = string.digits.encode()
_TOKENS_PER_DIGIT = 0.75
# In UTF-8, a Cyrillic letter has one byte more than a Latin one, and a Chinese character two.
_TOKENS_PER_EXTRA_BYTE = 0.52

# A long text is judged by evenly spaced windows, which cover a sixteenth of it within these limits.
_WINDOW = 64
_FEWEST_WINDOWS = 8
_MOST_WINDOWS = 256


class TextTokens(Struct, gc=False):
    # Latin letters, punctuation and white space, on which tokenizers nearly agree.
    common: float
    # Digits and other scripts, on which they differ up to threefold.
    variable: float


def estimate_tokens(text: str) -> TextTokens:
    sample = _sample_of(text)
    encoded = f" {sample} ".encode("utf-8", "replace")
    letters, marks = encoded.translate(_LETTERS), encoded.translate(_MARKS)
    # A token is a word, a hump of camel case, a few capitals, or a few marks. Long ones take more.
    words = letters.count(b"a-") + letters.count(b"aA") + letters.count(b"a" * 10)
    capitals = letters.count(b"A-") + letters.count(b"AAAA")
    punctuation = marks.count(b"p-") + marks.count(b"pppp")
    # A single space belongs to the word after it.
    gaps = encoded.translate(_SPACES).count(b"ss-") + encoded.count(b"\n") / 2
    digits = len(encoded) - len(encoded.translate(None, _DIGITS))
    extra_bytes = len(encoded) - len(sample) - 2
    scale = len(text) / len(sample) if text else 0
    return TextTokens(
        (words + capitals + punctuation + gaps) * scale,
        (digits * _TOKENS_PER_DIGIT + extra_bytes * _TOKENS_PER_EXTRA_BYTE) * scale,
    )


def _sample_of(text: str) -> str:
    windows = min(max(len(text) // (16 * _WINDOW), _FEWEST_WINDOWS), _MOST_WINDOWS)
    step = len(text) // windows
    if step <= _WINDOW:
        return text
    return "".join([text[at : at + _WINDOW] for at in range(0, step * windows, step)])
