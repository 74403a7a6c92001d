//! One agent process, from its command line to its outcome.
