//! An investigation's decisions: how a question is split, what a result may claim, and what agreement is worth.

pub mod agreement;
pub mod children;
pub mod contract;
pub mod instance;
