"""The entry point of `python -m coldspin`."""

from .cli import main

main()
