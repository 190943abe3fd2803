//! The dashboard as a user sees it, on a simulated terminal.

mod jobs;
mod keys;
mod screens;

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use spc_layout::snapshot::Snapshot;

use super::app::App;
use super::keys::{Effect, handle};
use super::reading::{Job, Reading};
use super::theme::Theme;
use super::{Options, frame};
use crate::model::interval::Interval;

/// Shades, unlike colours, show in a screen's text.
const SHADED: Theme = Theme { color: false, unicode: true };

struct Session {
    app: App,
    terminal: Terminal<TestBackend>,
}

/// What the feed would make of these readings of one job.
fn reading(history: &[Snapshot]) -> Reading {
    let mut reading = Reading::default();
    for pair in history.windows(2) {
        reading.trend.push(&Interval::between(&pair[0], &pair[1]).unwrap());
    }
    let (last, earlier) = history.split_last().unwrap();
    let earlier = &earlier[earlier.len().saturating_sub(1)..];
    let mut job = Job::new(last.clone(), earlier, false);
    // The diagnosis has tests of its own, and its wording must not move these screens.
    job.diagnosis.headline = "The headline.".into();
    reading.jobs.push(Arc::new(job));
    reading.show(None);
    reading
}

/// A line feed is Enter, and arrows stand for their keys.
fn key_event(key: char) -> Event {
    let code = match key {
        '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        '\x1b' => KeyCode::Esc,
        '←' => KeyCode::Left,
        '→' => KeyCode::Right,
        '↑' => KeyCode::Up,
        '↓' => KeyCode::Down,
        '⇲' => KeyCode::End,
        key => KeyCode::Char(key),
    };
    Event::Key(code.into())
}

impl Session {
    /// At 80 × 24.
    fn new(reading: Reading) -> Self {
        let mut app = App::new("", &Options::default(), SHADED, None);
        app.set_reading(reading);
        Self { app, terminal: Terminal::new(TestBackend::new(80, 24)).unwrap() }
    }

    fn sized(mut self, columns: u16, rows: u16) -> Self {
        self.terminal.backend_mut().resize(columns, rows);
        self
    }

    fn screen(&mut self) -> String {
        self.terminal.draw(|screen| frame::draw(&mut self.app, screen.buffer_mut())).unwrap();
        let buffer = self.terminal.backend().buffer();
        let lines = buffer.area.rows().map(|row| {
            row.positions().map(|at| buffer[at].symbol()).collect::<String>().trim_end().to_owned()
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Draws before each event, as the dashboard does.
    fn send(&mut self, event: Event) -> Option<Effect> {
        self.screen();
        handle(&mut self.app, &event)
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.send(key_event(key));
        }
        self
    }

    fn click_at(&mut self, column: u16, row: u16) -> Option<Effect> {
        let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers }))
    }

    /// On the last place where the screen has these words.
    fn click(&mut self, words: &str) -> Option<Effect> {
        let screen = self.screen();
        let before = &screen[..screen.rfind(words).unwrap_or_else(|| panic!("{words}:\n{screen}"))];
        let column = before.rsplit('\n').next().unwrap().chars().count();
        self.click_at(column as u16, before.matches('\n').count() as u16)
    }

    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(words), "no {words:?} in\n{screen}");
        self
    }

    #[track_caller]
    fn lacks(&mut self, words: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(words), "{words:?} in\n{screen}");
        self
    }
}
