"""The benchmark, the linters and the CI pipeline."""
