"""A leaderboard as Markdown or LaTeX. Names stay text in both."""

import re
from collections.abc import Sequence

from bakeoff.console import printable
from bakeoff.reporting import wording
from bakeoff.reporting.standings import Contest
from bakeoff.reporting.verdict import verdict_of

LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # Braced, or after a line break they would be read as its argument.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def markdown(contests: Sequence[Contest], problems: Sequence[str]) -> str:
    parts = []
    for contest in contests:
        verdict = verdict_of(contest)
        parts += [
            f"## {_in_markdown(wording.title(contest))}",
            f"**{_in_markdown(verdict.advice)}**",
            "\n".join(f"- {_in_markdown(finding)}" for finding in verdict.findings),
            markdown_table(*wording.table(contest)),
            *map(_in_markdown, wording.notes(contest)),
        ]
    return "\n\n".join([*parts, *map(_in_markdown, problems)]) + "\n"


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    lines = [list(map(_in_markdown, row)) for row in (header, *rows)]
    lines.insert(1, ["---"] + ["--:"] * (len(header) - 1))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def latex(contests: Sequence[Contest], problems: Sequence[str]) -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {_one_line(p)}" for p in problems)]
    for contest in contests:
        header, rows = wording.table(contest)
        head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in (header, *rows))
        caption = " ".join([f"{wording.title(contest)}.", *wording.notes(contest)])
        lines += [
            r"\begin{table*}\centering\scriptsize",
            rf"\caption{{{_in_latex(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _in_markdown(text: str) -> str:
    # An underscore inside a word is no emphasis, and model names are easier to read with it bare.
    marks = r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+](?= )"
    return re.sub(marks, lambda mark: "\\" + mark[0], _one_line(text))


def _in_latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(LATEX))


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
