//! How each kind of job uses the runner.
