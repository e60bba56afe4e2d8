"""MovieLens titles as people write them: "Matrix, The (1999)" is "The Matrix"."""

import html
import re

ARTICLES = (
    *("The", "A", "An", "Da", "Le", "La", "Les", "L'", "Un", "Une", "El", "Los", "Las", "Una"),
    *("Il", "Lo", "I", "Gli", "Der", "Die", "Das", "Ein", "Eine", "De", "Het", "Een", "Den"),
    *("Det", "En", "Ett", "O", "Os", "As", "Um", "Uma", "Az"),
)
YEAR = re.compile(r"\((\d{4})(?:[-–]\d{0,4})?\)+$")
# At the end of the title, or before its subtitle.
ARTICLE = re.compile(rf"(.+?), ({'|'.join(ARTICLES)})(:.*)?")
ALTERNATIVE = re.compile(r"(?<=\S) ?\((?:[^()]|\([^()]*\))*\)$")


def parse_title(title: str) -> tuple[str, str]:
    """The name, without alternative titles, and the year or ""."""
    name = " ".join(html.unescape(title).split())
    if year := YEAR.search(name):
        name = name[: year.start()].rstrip() or name
    while alternative := ALTERNATIVE.search(name):
        name = name[: alternative.start()]
    if moved := ARTICLE.fullmatch(name):
        rest, article, subtitle = moved.groups("")
        name = article + " " * (article != "L'") + rest + subtitle
    return name, year[1] if year else ""
