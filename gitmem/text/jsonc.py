"""JSON with comments and trailing commas, as editors and agents keep their settings."""

import json
import re
from typing import Any

COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_STRING = r'"(?:[^"\\]++|\\.)*+"?'


def loads(text: str) -> Any:
    return json.loads(strict(text))


def strict(text: str, commas: bool = True) -> str:
    """Blank out comments and trailing `commas`, so that everything keeps its position."""

    def blank(match: re.Match[str]) -> str:
        is_open = match[0].startswith("/*") and not match[0][2:].endswith("*/")
        return match[0] if match[0][0] == '"' or is_open else re.sub(r"[^\r\n]", " ", match[0])

    text = re.sub(f"{_STRING}|{COMMENT}", blank, text)
    if not commas:
        return text
    # A comma that follows no value is an error in any dialect, and stays.
    pattern = rf"{_STRING}|[\[{{]\s*+,|,(?=\s*+[]}}])"
    return re.sub(pattern, lambda match: " " if match[0] == "," else match[0], text)


def comments(text: str) -> list[str]:
    return [token for token in re.findall(f"{_STRING}|{COMMENT}", text) if token[0] != '"']
