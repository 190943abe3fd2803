//! The state of the dashboard: the latest reading, and what the user chose to see of it.

use std::time::Duration;

use clap::ValueEnum;
use ratatui::layout::Rect;

use super::Options;
use super::context::Context;
use super::feed::Request;
use super::keys::Command;
use super::panes::{Action, Pane, Subject, Tab};
use super::playback::Playback;
use super::reading::Reading;
use super::theme::Theme;
use super::widgets::Page;

const INTERVALS_MS: [u64; 9] = [100, 250, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000];
const WARNING_SHOWN: Duration = Duration::from_secs(10);
const MOST_WARNINGS: usize = 100;

pub struct App {
    pub source_name: String,
    pub viewer_uid: Option<u32>,
    pub theme: Theme,
    /// `None` until the first arrives.
    pub reading: Option<Reading>,
    pub tab: Tab,
    /// Where Esc leads, the nearest last.
    trail: Vec<Tab>,
    slots: Vec<Slot>,
    /// The rank that tables are narrowed to.
    pub only: Option<u32>,
    pub interval: Duration,
    pub paused: bool,
    pub playback: Option<Playback>,
    job: Option<String>,
    pub help: Option<Page>,
    pub is_typing_filter: bool,
    /// The latest ones, to be printed at the end.
    pub warnings: Vec<String>,
    /// How much longer the last of them stays on screen.
    warning_left: Duration,
    /// What a click does, outside the pane, as of the last draw.
    pub buttons: Vec<(Rect, Command)>,
}

struct Slot {
    pane: Box<dyn Pane>,
    rates: bool,
    /// Panes that are not on screen cost nothing: they catch up when they are next needed.
    is_current: bool,
}

impl App {
    pub fn new(name: &str, options: &Options, theme: Theme, playback: Option<Playback>) -> Self {
        let slot = |tab: &Tab| Slot {
            pane: tab.pane(),
            rates: tab.starts_with_rates(),
            is_current: false,
        };
        Self {
            source_name: name.into(),
            viewer_uid: options.viewer_uid,
            theme,
            reading: None,
            tab: options.tab,
            trail: Vec::new(),
            slots: Tab::value_variants().iter().map(slot).collect(),
            only: None,
            interval: options.interval,
            paused: false,
            playback,
            job: None,
            help: None,
            is_typing_filter: false,
            warnings: Vec::new(),
            warning_left: Duration::ZERO,
            buttons: Vec::new(),
        }
    }

    pub fn request(&self) -> Request {
        let frame = self.playback.as_ref().map_or(0, Playback::frame);
        let details = self.tab.needs_details() && self.slots[self.tab as usize].rates;
        Request {
            job: self.job.clone(),
            interval: self.interval,
            paused: self.paused,
            details,
            hotspots: self.tab == Tab::Hotspots,
            frame,
        }
    }

    pub fn set_reading(&mut self, reading: Reading) {
        let id = |reading: &Reading| reading.shown.as_ref().map(|job| job.id.clone());
        if self.reading.as_ref().and_then(id) != id(&reading) {
            self.only = None;
        }
        self.reading = Some(reading);
        self.outdate_panes();
    }

    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() == MOST_WARNINGS {
            self.warnings.remove(0);
        }
        self.warnings.push(warning);
        self.warning_left = WARNING_SHOWN;
    }

    pub fn fresh_warning(&self) -> Option<&String> {
        self.warnings.last().filter(|_| !self.warning_left.is_zero())
    }

    /// Lets time pass. Returns whether the screen needs drawing for that alone.
    pub fn advance(&mut self, elapsed: Duration) -> bool {
        let shown =
            |app: &Self| (app.warning_left.is_zero(), app.playback.as_ref().map(|it| it.playing));
        let before = shown(self);
        self.warning_left = self.warning_left.saturating_sub(elapsed);
        self.playback.iter_mut().for_each(|playback| playback.advance(elapsed));
        shown(self) != before
    }

    /// The pane on screen, up to date, and what it draws from. `None` while there is no job.
    pub fn view(&mut self) -> Option<(&mut dyn Pane, Context<'_>)> {
        let slot = &mut self.slots[self.tab as usize];
        let only = self.only.filter(|_| self.tab.can_narrow());
        let reading = self.reading.as_ref()?;
        let has_rates = !self.tab.needs_details() || reading.shown.as_ref()?.has_details;
        let context = Context::new(reading, self.theme, only, slot.rates && has_rates)?;
        if !std::mem::replace(&mut slot.is_current, true) {
            slot.pane.update(&context);
        }
        Some((&mut *slot.pane, context))
    }

    pub fn go_to(&mut self, tab: Tab) {
        (self.tab, self.help, self.is_typing_filter) = (tab, None, false);
        self.trail.clear();
    }

    /// Returns whether there was a pane to go back to.
    pub fn go_back(&mut self) -> bool {
        self.trail.pop().map(|tab| self.tab = tab).is_some()
    }

    pub fn act(&mut self, action: Action) {
        match action {
            Action::Open(subject) => self.open(&subject),
            Action::ShowJob(id) => {
                self.job = Some(id);
                self.go_to(Tab::Ranks);
            }
            Action::Seek { unix_ns } => {
                self.playback.iter_mut().for_each(|playback| playback.seek_time(unix_ns));
            }
        }
    }

    fn open(&mut self, subject: &Subject) {
        self.trail.push(std::mem::replace(&mut self.tab, subject.tab()));
        let slot = &mut self.slots[self.tab as usize];
        slot.pane.open(subject);
        slot.is_current = false;
    }

    pub fn toggle_rates(&mut self) {
        let slot = &mut self.slots[self.tab as usize];
        (slot.rates, slot.is_current) = (!slot.rates, false);
    }

    pub fn narrow(&mut self, only: Option<u32>) {
        self.only = only;
        self.outdate_panes();
    }

    /// Of the replay, or of the refreshes.
    pub fn change_speed(&mut self, faster: bool) {
        if let Some(playback) = &mut self.playback {
            return playback.change_speed(if faster { 1 } else { -1 });
        }
        let mut intervals = INTERVALS_MS.into_iter().map(Duration::from_millis);
        let next = match faster {
            true => intervals.rfind(|&interval| interval < self.interval),
            false => intervals.find(|&interval| interval > self.interval),
        };
        self.interval = next.unwrap_or(self.interval);
    }

    fn outdate_panes(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.is_current = false);
    }
}
