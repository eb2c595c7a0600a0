//! The settings in force. A call sees every edit that was saved before it began.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use super::trust::{Admitted, admit};
use super::{Options, Settings};
use crate::config::Files;
use crate::config::files::Stamp;
use crate::store::Store;

/// Editors empty or remove a file for a moment while they save it. Taken at its word, that would
/// put the default profile in force.
const SAVING_TIME: Duration = Duration::from_millis(300);

pub struct LiveConfig {
    options: Options,
    store: Arc<Store>,
    state: RwLock<State>,
}

struct State {
    settings: Arc<Settings>,
    files: Files,
    stamp: Stamp,
    /// Why the files on disk are not in force.
    fault: Option<String>,
    awaits_owner: bool,
    emptied_at: Option<Instant>,
}

impl LiveConfig {
    pub fn load(options: Options, store: Arc<Store>) -> anyhow::Result<Self> {
        let stamp = Stamp::take(&options.locations);
        let files = Files::read(&options.locations)?;
        let Admitted { settings, held_back } = admit(&options, &files, None, &store)?;
        settings.flaws.iter().for_each(crate::warn);
        let awaits_owner = held_back.is_some();
        let mut state =
            State { settings: Arc::new(settings), files, stamp, fault: None, awaits_owner, emptied_at: None };
        state.report(held_back);
        Ok(Self { options, store, state: RwLock::new(state) })
    }

    pub fn current(&self) -> Arc<Settings> {
        let state = self.state.read();
        if state.is_settled() {
            return state.settings.clone();
        }
        drop(state);
        let mut state = self.state.write();
        if !state.is_settled()
            && let Err(error) = self.reload(&mut state)
        {
            state.report(Some(format!("{error:#}\n  the last good configuration stays in force")));
        }
        state.settings.clone()
    }

    /// Why the files on disk are not in force, if they are not.
    pub fn fault(&self) -> Option<String> {
        self.state.read().fault.clone()
    }

    fn reload(&self, state: &mut State) -> anyhow::Result<()> {
        let was_edited = !state.stamp.is_current();
        state.stamp = Stamp::take(&self.options.locations);
        let emptied_at = state.emptied_at.take().filter(|_| !was_edited);
        let was_waiting = std::mem::take(&mut state.awaits_owner);
        let files = Files::read(&self.options.locations)?;
        if files.lost_text_since(&state.files) && emptied_at.is_none_or(|time| time.elapsed() < SAVING_TIME) {
            state.emptied_at = emptied_at.or_else(|| Some(Instant::now()));
            return Ok(());
        }
        let Admitted { settings, held_back } =
            admit(&self.options, &files, Some(&state.settings), &self.store)?;
        state.awaits_owner = held_back.is_some();
        if !(was_waiting && state.awaits_owner && files == state.files) {
            settings.flaws.iter().for_each(crate::warn);
            state.settings = Arc::new(settings);
        }
        state.files = files;
        state.report(held_back);
        Ok(())
    }
}

impl State {
    fn is_settled(&self) -> bool {
        !self.awaits_owner && self.emptied_at.is_none() && self.stamp.is_current()
    }

    fn report(&mut self, fault: Option<String>) {
        if let Some(news) = fault.as_ref().filter(|_| fault != self.fault) {
            crate::warn(news);
        }
        self.fault = fault;
    }
}
