"""`python -m coldspin`."""

from .cli import app

app(prog_name="coldspin")
