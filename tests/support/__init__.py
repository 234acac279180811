"""Fixtures and reference implementations for the tests. The benchmarks may import them."""
