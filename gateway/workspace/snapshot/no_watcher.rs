//! Elsewhere, events can arrive after the change has completed, so projects are always scanned.

use std::path::Path;
use std::time::Duration;

use super::News;
use crate::workspace::walk::Key;

pub(super) enum Watcher {}

pub(super) struct Bell;

impl Bell {
    pub fn wait(&self, _: Duration) {}
}

impl Watcher {
    pub fn new(_: &Path) -> Result<Self, String> {
        Err("this platform has no watcher that reports changes in time".to_owned())
    }

    pub fn bell(&self) -> Bell {
        match *self {}
    }

    pub fn watch(&mut self, _: &[u8]) -> Result<(), String> {
        match *self {}
    }

    pub fn unwatch(&mut self, _: &[u8]) {}

    pub fn news(&mut self) -> News {
        match *self {}
    }

    pub fn open_files(&self) -> impl Iterator<Item = &Key> {
        std::iter::empty()
    }

    pub fn take_census(&mut self) {}

    pub fn recount(&mut self) {}
}
