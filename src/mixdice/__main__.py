"""`python -m mixdice`."""

from mixdice.cli import main

if __name__ == "__main__":
    main(prog_name="mixdice")
