"""`bakeoff install-gensim`. gensim 4.4 has no wheel for Python 3.14, and pip can't build it."""

import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from shutil import unpack_archive
from typing import Any

from bakeoff.errors import require

VERSION = "4.4.0"


def add_to(commands: Any) -> None:
    install = commands.add_parser("install-gensim", help="build gensim, for the w2v models")
    install.set_defaults(run=_install)


def _install(_: Namespace) -> None:
    print(f"Building gensim {VERSION}, which takes a minute or two.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as work:
        _pip("download", "--no-deps", "--no-binary=gensim", f"--dest={work}", f"gensim=={VERSION}")
        source = Path(work, f"gensim-{VERSION}")
        unpack_archive(f"{source}.tar.gz", work)
        # Its C came from a Cython that is too old. With that gone, the build makes it anew.
        for file in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
            file.unlink()
        # The archive lacks this one's source. It is for edit distances, which Word2Vec never uses.
        (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n")
        _pip("install", str(source))


def _pip(*arguments: str) -> None:
    command = [sys.executable, "-P", "-m", "pip", "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    require(
        not done.returncode,
        f"{done.stderr[-2000:]}\ngensim was not built. It needs pip, and C and C++ compilers. "
        "In a conda environment, run `conda install -c conda-forge gensim` instead.",
    )
