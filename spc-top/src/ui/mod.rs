//! The dashboard.
//!
//! A thread in [`feed`] turns the source into readings. [`app`] holds the latest one and what the
//! user chose, [`keys`] changes that, and [`frame`] draws it around one of the [`panes`].

mod activity;
mod app;
mod context;
mod feed;
mod frame;
mod input;
mod keys;
mod panes;
mod playback;
mod reading;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod widgets;

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::panes::Tab;

use self::app::App;
use self::feed::{Feed, Message};
use self::keys::Effect;
use self::playback::Playback;
use self::terminal::Terminal;
use self::theme::Theme;
use crate::output;
use crate::source::Source;

/// Keys wake the loop at once. Readings, signals and the replay's clock are noticed this often.
const TICK: Duration = Duration::from_millis(50);
/// An answer that comes this soon is waited for, so that no outdated screen is drawn before it.
const ANSWER: Duration = Duration::from_millis(25);
const FIRST_ANSWER: Duration = Duration::from_millis(100);

pub struct Options {
    pub interval: Duration,
    pub tab: Tab,
    pub ascii: bool,
    pub mouse: bool,
    /// A recording plays from its start, rather than resting on its last frame.
    pub play: bool,
    /// The dashboard ends once this is set, and leaves signals to the caller.
    pub until: Option<Arc<AtomicBool>>,
    /// Jobs of any other user are shown with their owner.
    pub viewer_uid: Option<u32>,
}

impl Default for Options {
    fn default() -> Self {
        let (interval, tab) = (Duration::from_secs(1), Tab::default());
        Self {
            interval,
            tab,
            ascii: false,
            mouse: true,
            play: false,
            until: None,
            viewer_uid: None,
        }
    }
}

/// Whether there is a screen to draw on and a keyboard to read.
pub fn has_terminal() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb
}

/// Returns, with the terminal as it was, when the user quits or is told to.
pub fn run(mut source: Source, options: Options) -> Result<()> {
    let playback = source.history().map(|history| {
        let times: Vec<_> = (0..history.len()).map(|frame| history.time_unix_ns(frame)).collect();
        Playback::new(&times, options.play)
    });
    let mut theme = Theme::from_environment();
    theme.unicode &= !options.ascii;
    let mut app = App::new(source.name(), &options, theme, playback);
    let mut feed = Feed::start(source, app.request())?;
    let mut terminal =
        Terminal::take(options.mouse, options.until).context("cannot use the terminal")?;
    let result = show(&mut app, &mut feed, &mut terminal);
    drop(terminal);
    output::warn(&app.warnings);
    result
}

fn show(app: &mut App, feed: &mut Feed, terminal: &mut Terminal) -> Result<()> {
    let (mut ticked, mut patience, mut changed) = (Instant::now(), FIRST_ANSWER, true);
    while !terminal.has_ended() {
        while let Some(message) = feed.receive(std::mem::take(&mut patience))? {
            match message {
                Message::Reading(reading) => app.set_reading(reading),
                Message::Warning(warning) => app.warn(warning),
            }
            changed = true;
        }
        if std::mem::take(&mut changed) {
            terminal.draw(|buffer| frame::draw(app, buffer)).context("cannot draw")?;
        }
        for event in terminal.events(TICK).context("cannot read the terminal")? {
            match keys::handle(app, &event) {
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Suspend) => terminal.suspend()?,
                Some(Effect::Repaint) => terminal.forget_contents()?,
                None => {}
            }
            changed = true;
        }
        changed |= app.advance(std::mem::replace(&mut ticked, Instant::now()).elapsed());
        if feed.ask(app.request()) {
            (patience, changed) = (ANSWER, true);
        }
    }
    Ok(())
}
