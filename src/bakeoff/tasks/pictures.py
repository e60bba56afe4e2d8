"""A chart as a file that shows users' names as typed, in any script."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from bakeoff.disk import atomic

# For Chinese, Japanese and Korean, on Linux, macOS and Windows.
FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK KR", "Noto Sans CJK SC", "WenQuanYi Zen Hei"),
    *("NanumGothic", "Arial Unicode MS", "Apple SD Gothic Neo", "Microsoft YaHei", "Malgun Gothic"),
)
_installed = set(font_manager.get_font_names())
STYLE: Any = {
    "font.family": ["DejaVu Sans", *(name for name in FONTS if name in _installed), "sans-serif"],
    "font.size": 9,
    "text.parse_math": False,  # "$" must not start a formula
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def blank(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


@matplotlib.rc_context(STYLE)
def pictures(draw: Callable[[], Figure]) -> dict[str, bytes]:
    """By ending: a PNG and, if no font here has all its letters, an SVG that uses the reader's."""
    figure, files = draw(), {"png": io.BytesIO()}
    with warnings.catch_warnings(record=True, action="always") as remarks:
        figure.savefig(files["png"], format="png", dpi=100)
        if any("Glyph" in str(remark.message) for remark in remarks):
            figure.savefig(files.setdefault("svg", io.BytesIO()), format="svg")
    return {ending: file.getvalue() for ending, file in files.items()}


def write_chart(draw: Callable[[], Figure], png: Path) -> Path:
    for ending, content in pictures(draw).items():
        with atomic(png.with_suffix(f".{ending}")) as draft:
            draft.write_bytes(content)
    return png
