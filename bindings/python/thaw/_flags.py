"""The library's messages name an option as the command spells it. This says what that is here."""

import re

from thaw._options import CompileOptions, FitOptions, LoadOptions

FLAG = re.compile(r"(?<!\S)--[a-z]+(?:-[a-z]+)*")
KEYWORDS = {
    *LoadOptions.__annotations__,
    *CompileOptions.__annotations__,
    *FitOptions.__annotations__,
    *("text_column", "pair_column", "label_column", "keep"),
}
IRREGULAR = {
    "--encoding": "encoding=, vocab_encoding= or labels_encoding=",
    "--force": "replace=True",
    "--lr": "learning_rate=",
    "--output": "outputs=",
    "--role": "ids_input=, mask_input= or segments_input=",
    "--to": "format=",
}


def _in_python(flag: str) -> str | None:
    keyword = flag[2:].replace("-", "_")
    return f"{keyword}=" if keyword in KEYWORDS else IRREGULAR.get(flag)


def explain_flags(message: str) -> str:
    """It only appends, since the message may quote the caller's own text."""
    names = {flag: _in_python(flag) for flag in FLAG.findall(message)}
    legend = "; ".join(f"{flag} is {name}" for flag, name in names.items() if name)
    return f"{message} (In Python, {legend})" if legend else message
