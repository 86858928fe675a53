"""Learning from contaminated samples."""
