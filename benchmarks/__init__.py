"""coldspin beside its peers. Run `python -m benchmarks DATA_FOLDER` on an idle machine."""
