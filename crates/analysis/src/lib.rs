//! Questions about kadmit runs: check, diff, interactions, blame and coverage.
