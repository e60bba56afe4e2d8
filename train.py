"""`python train.py model=llama_qlora`: the same as `bakeoff train`."""

import sys

from bakeoff.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
