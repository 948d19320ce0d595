"""Full-size scores (validate_*.py) and speed ratios (bench_*.py). Each module lists its CASES."""
