"""`python -m gaitpipe`."""

from gaitpipe.cli import main

if __name__ == "__main__":
    main()
