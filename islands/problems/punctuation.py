"""The comments, separators and ways of writing numbers that people and spreadsheets put in an instance file."""

import re

DOUBTFUL = "\x01"  # stands for a point that may group thousands, so that the number is refused on its line

# A pattern that starts with a fixed character is found many times sooner. So each line starts with \n, the first too.
_COMMENT_LINE = re.compile(r'\n[ \t\xa0;,"]*+(?:[cC]|sep=).*')
_COMMENTS = [re.compile(f"{mark}.*") for mark in ("#", "%", "//")]
_SATLIB_END = re.compile(r'\n[ \t\xa0;,"]*+%[\s;,"]*+0?[\s;,"]*+\Z')
_SEMICOLON_CELLS = re.compile(r';(?<=[\d"];)"?-?\d')
_OTHER_CELLS = re.compile(r'[,\t](?<=[\d"].)"?-?\d')
_SPACED_CELL = re.compile(r'(?<=[\n;"])-?\d{1,3}(?: \d{3})++(?![ \d])')
_THOUSANDS_SPACE = re.compile(r"[\xa0\u202f](?<=\d.)(?=\d{3}(?!\d))")
_DECIMAL_POINT = re.compile(r"\.(?=\d)(?:(?!\d{3}(?![\deE]))|(?<!\d\.)|(?<=\D0\.)|(?<=\d{4}\.))")  # beyond doubt
_QUOTED_COMMA = re.compile(r'("-?\d++,[\d,.eE+-]++")')
_BARE_COMMA = re.compile(r"\d[ \t;]++-?\d++,\d|\d,\d++[ \t;]++[-\d]")
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])(?![1-9]\d{0,2},\d{3}(?![\deE]))(\d++),(?=\d)")  # 1,234 could be either


def removed(text: str) -> bytes:
    """`text` with a line break before each of its lines, no comments, and only spaces between numbers."""
    text = _COMMENT_LINE.sub("\n", _SATLIB_END.sub("", "\n" + text))
    for comment in _COMMENTS:
        text = comment.sub("", text)
    if not text.isascii():  # documents have long minus signs, no-break spaces and wide digits
        if _SEMICOLON_CELLS.search(text) or _OTHER_CELLS.search(text):
            text = _THOUSANDS_SPACE.sub("", text)
        text = re.sub(r"[^\S\x00-\x7f]", " ", text.replace("\u2212", "-").replace("\u2013", "-"))
        text = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text)
    if _SEMICOLON_CELLS.search(text):  # the custom of countries that group thousands with spaces or points
        if " " in text:
            text = _SPACED_CELL.sub(lambda cell: cell[0].replace(" ", ""), text)
        if not _DECIMAL_POINT.search(text):
            text = re.sub(r"\.(?=\d)", DOUBTFUL, text)
    if "," in text:
        text = _without_commas(text)
    return text.encode().translate(bytes.maketrans(b'\t\v\f;"', b"     "))


def complaint(word: str) -> str:
    """What is wrong with a word that `removed` left, and that is not a number."""
    if DOUBTFUL in word:
        cure = "leave out thousands separators, and between semicolons write decimals with a comma or a further 0"
        return f"the point in {word.replace(DOUBTFUL, '.')[:30]} may mark decimals or thousands; {cure}"
    hint = "; write decimals with a point, and no thousands separator" if {*",.'"} & {*word} else ""
    return f"{word[:30]!r} is not a number{hint}"


def _without_commas(text: str) -> str:
    """Commas separate numbers, unless something else does. One that may group thousands stays, and is refused."""
    if any(mark in text for mark in " \t;") and _BARE_COMMA.search(text):
        return re.sub(r",(?!\d)", " ", _DECIMAL_COMMA.sub(r"\1.", text))
    parts = _QUOTED_COMMA.split(text)
    parts[::2] = [part.replace(",", " ") for part in parts[::2]]
    parts[1::2] = [_DECIMAL_COMMA.sub(r"\1.", part) for part in parts[1::2]]
    return "".join(parts)
