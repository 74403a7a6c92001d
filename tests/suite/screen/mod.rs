//! The dashboard and the pager.
