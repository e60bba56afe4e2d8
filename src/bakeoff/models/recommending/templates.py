"""Prompt templates, such as "{kind} like {history}, {item}"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.errors import require

FORM = re.compile(r"(?s)(.*)\{history\}(.*)\{item\}(.*)")


@dataclass(frozen=True)
class Template:
    start: str
    middle: str
    end: str
    separator: str

    @classmethod
    def parse(cls, text: str, separator: str, kind: str) -> Template:
        parts = FORM.fullmatch(str(text).replace("{kind}", kind))
        require(
            parts and not re.search(r"\{(history|item)\}", "".join(parts.groups())),
            f"model.template={text} must hold {{history}} and then {{item}}, once each, as in "
            "'model.template=Films like {history}, {item}'.",
        )
        assert parts
        return cls(parts[1], parts[2], parts[3], str(separator))

    def prefix(self, history: Sequence[str]) -> str:
        """All that comes before the item. With no history, what would join it on goes too."""
        if history:
            return self.start + self.separator.join(history) + self.middle
        return self.start + re.sub(r"^[\s,;.]+", "", self.middle)
