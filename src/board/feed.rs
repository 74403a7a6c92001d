//! The activity feed: what has happened, newest last.

use std::collections::VecDeque;
use std::time::SystemTime;

use crate::rundir::{Id, Place};

const KEPT: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// When it was seen, or its file was written. The log's own lines carry only a date.
    pub at: Option<SystemTime>,
    pub id: Option<Id>,
    pub text: String,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Feed(VecDeque<Item>);

impl Feed {
    pub fn push(&mut self, item: Item) {
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(item);
    }

    pub fn items(&self) -> &VecDeque<Item> {
        &self.0
    }
}
