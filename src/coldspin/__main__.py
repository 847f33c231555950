"""`python -m coldspin`."""

from .cli import main

main()
