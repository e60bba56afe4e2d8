"""Real parts at tiny sizes. No test reaches the Hub, W&B or OpenAI."""

import gc
import os
import shutil
import tempfile
from pathlib import Path

gc.set_threshold(200_000)  # as the program does
_home = tempfile.TemporaryDirectory()
os.environ.update(
    HF_HUB_OFFLINE="1",
    OMP_NUM_THREADS="1",  # two tests run at a time
    LOKY_MAX_CPU_COUNT="1",  # the boosters' threads, which spin when they share a core
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    XDG_CACHE_HOME=_home.name,
    HF_HUB_CACHE=f"{_home.name}/hub",
    WANDB_DATA_DIR=_home.name,
    WANDB_CACHE_DIR=_home.name,
    WANDB_CONFIG_DIR=_home.name,
)
os.environ.pop("WANDB_API_KEY", None)
# With no key, a test that names no mock is refused before it can reach the real service.
for name in [name for name in os.environ if name.startswith("OPENAI_")]:
    del os.environ[name]

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from bakeoff.launch import processes  # noqa: E402

# Each job would import these for itself. With a GPU they might start CUDA, which no fork survives.
if not shutil.which("nvidia-smi"):
    processes.PRELOADED += ["bakeoff.models.llm.finetune", "bakeoff.models.llm.scratch"]
    processes.PRELOADED += ["transformers.models.llama.modeling_llama", "bitsandbytes"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    from support import save_tiny_base

    return save_tiny_base(tmp_path_factory.mktemp("bases") / "tiny-llama", "llama")


@pytest.fixture(scope="session")
def products():
    from bakeoff.data.builtin import demo_products

    return demo_products(300)


@pytest.fixture(scope="session")
def stored_runs(tmp_path_factory):
    """A folder of runs for each format version, with their bases in the Hub's cache."""
    root = tmp_path_factory.mktemp("stored")
    for archive in Path(__file__).parent.glob("stored_runs/*.tar.xz"):
        shutil.unpack_archive(archive, folder := root / archive.name.split(".")[0], filter="data")
        shutil.copytree(folder / "hub", os.environ["HF_HUB_CACHE"], dirs_exist_ok=True)
    return root


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`, with its jobs in real processes."""
    from support import Outcome

    from bakeoff.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code, error = 0, ""
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code, error = (1, stop.code) if isinstance(stop.code, str) else (stop.code, "")
        out, err = capsys.readouterr()
        return Outcome(code, out, err + error)

    return run


@pytest.fixture
def api(tmp_path, monkeypatch):
    """A mock of the OpenAI service, named in the environment, with an empty cache."""
    from mock_openai import KEY, MockOpenAI

    from bakeoff.models.hosted import service

    monkeypatch.setattr(service, "FIRST_PAUSE", 0.01)
    with MockOpenAI() as mock:
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield mock
