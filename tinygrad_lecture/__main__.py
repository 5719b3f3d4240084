"""`python -m tinygrad_lecture` is the `tinygrad-lecture` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
