//! Pure decisions over the parsed files. Nothing here does IO.
