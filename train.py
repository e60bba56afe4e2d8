"""`python train.py model=llama_qlora`: the same as `bakeoff train`."""

from bakeoff.cli import start

if __name__ == "__main__":
    start("train")
