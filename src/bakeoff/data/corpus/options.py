"""The settings that every corpus takes."""

from dataclasses import dataclass

from bakeoff.data.files.read import Source
from bakeoff.data.options import require_split_settings
from bakeoff.errors import require, require_choice


@dataclass
class CorpusOptions:
    """conf/data/corpus.yaml explains each."""

    path: Source | list[str]
    text: str | None = None
    test_path: Source | None = None
    val_path: Source | None = None
    document: str = "auto"
    encoding: str | None = None
    sheet: str | None = None
    split_seed: int = 0
    test_size: float | str = "auto"
    val_size: float | str = "auto"
    max_train_rows: int | None = None
    max_test_rows: int | None = None

    def __post_init__(self) -> None:
        require(self.path is not None, "Name your text: data.path=FILE or data.path=FOLDER.")
        require_choice("data.document", self.document, ("auto", "file", "paragraph", "line"))
        require_split_settings(self, "auto")
