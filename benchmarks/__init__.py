"""The benchmarks behind every measured figure. docs/benchmarks.md says how to run them."""
