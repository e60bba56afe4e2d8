"""`python train.py model=llama_qlora`: the same as `bakeoff train`."""

from bakeoff.cli import start

# Hydra's shell completion looks for "@hydra.main" in this file.
if __name__ == "__main__":
    start("train")
