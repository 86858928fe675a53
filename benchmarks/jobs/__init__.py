"""A module for each benchmark, and in it a function for each table: `table(data) -> Table`.

To add a table, write its function, list it here, and put its markers in docs/benchmarks.md.
"""

# Names alone, so that listing the tables imports no peer.
BENCHMARKS = {
    "wrong_labels": ["planted_flips", "frames"],
    "real_labels": ["real_errors", "real_gold"],
    "votes": ["rules", "crowds"],
    "hidden_positives": ["hidden_share", "backends"],
    "batches": ["class_shares", "novelty"],
    "other_labels": ["other_problems"],
    "metrics": ["corrected_metrics"],
    "intervals": ["coverage", "rate_coverage", "overlap", "gold_coverage"],
    "shipping": ["size_and_latency"],
    "stored_scores": ["ten_classes", "thousand_classes", "dask_scores"],
    "speed": ["many_classes", "growth"],
    "million": ["million_rows"],
}
# These take about a minute for each row of a table, so they run only when they are named.
ON_REQUEST = {"million"}
