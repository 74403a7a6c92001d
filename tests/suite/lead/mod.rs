//! Setting a job up, the batch, and coverage.
