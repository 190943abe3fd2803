//! What keys and the mouse do. Whatever is not handled here goes to the pane.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEventKind};
use ratatui::layout::Position;

use super::app::App;
use super::frame::help;
use super::input::Input;
use super::panes::Tab;
use super::playback::Playback;

/// What only the terminal's owner can do.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Quit,
    Suspend,
    Repaint,
}

/// What a click on a part of the frame stands for.
#[derive(Clone, Copy)]
pub enum Command {
    Key(KeyCode),
    /// To the place in the recording that was clicked.
    Seek,
}

pub fn handle(app: &mut App, event: &Event) -> Option<Effect> {
    match event {
        Event::Key(key) => return press(app, *key),
        Event::Mouse(mouse) => match mouse.kind {
            MouseEventKind::ScrollUp => to_pane(app, Input::Up),
            MouseEventKind::ScrollDown => to_pane(app, Input::Down),
            MouseEventKind::Down(MouseButton::Left) => {
                return click(app, Position::new(mouse.column, mouse.row));
            }
            _ => {}
        },
        _ => {}
    }
    None
}

fn click(app: &mut App, at: Position) -> Option<Effect> {
    app.is_typing_filter = false;
    match app.buttons.iter().copied().find(|(area, _)| area.contains(at)) {
        Some((_, Command::Key(code))) => return press(app, code.into()),
        Some((area, Command::Seek)) => {
            let fraction = f64::from(at.x - area.x) / f64::from((area.width - 1).max(1));
            app.playback.as_mut()?.seek_fraction(fraction);
        }
        None => to_pane(app, Input::Click(at)),
    }
    None
}

fn press(app: &mut App, key: KeyEvent) -> Option<Effect> {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    match key.code {
        KeyCode::Char('c') if control => return Some(Effect::Quit),
        KeyCode::Char('z') if control => return Some(Effect::Suspend),
        KeyCode::Char('l') if control => return Some(Effect::Repaint),
        _ if app.is_typing_filter => type_filter(app, key.code, control),
        _ if control => to_pane(app, Input::of(key)?),
        KeyCode::Char('q') | KeyCode::F(10) => return Some(Effect::Quit),
        KeyCode::Char('?') | KeyCode::F(1) => app.help = app.help.is_none().then(help::page),
        KeyCode::Esc | KeyCode::Backspace => escape(app),
        KeyCode::Tab => app.go_to(app.tab.beside(1)),
        KeyCode::BackTab => app.go_to(app.tab.beside(-1)),
        KeyCode::Char(key @ ('A'..='Z' | '1'..='9')) => app.go_to(Tab::by_key(key)?),
        KeyCode::Char(' ' | 'p') => match &mut app.playback {
            Some(playback) => playback.toggle(),
            None => app.paused = !app.paused,
        },
        KeyCode::Char('+' | '=') => app.change_speed(true),
        KeyCode::Char('-') => app.change_speed(false),
        KeyCode::Char(key @ (',' | '.' | '[' | ']' | '{' | '}')) => {
            seek(app.playback.as_mut()?, key)
        }
        _ if app.help.is_some() => to_pane(app, Input::of(key)?),
        KeyCode::Char('t') => app.toggle_rates(),
        KeyCode::Char('o') => narrow(app),
        KeyCode::Char('/') => app.is_typing_filter = app.view()?.0.table().is_some(),
        _ => to_pane(app, Input::of(key)?),
    }
    None
}

fn to_pane(app: &mut App, input: Input) {
    if let Some(help) = &mut app.help {
        help.input(input);
    } else if let Some(action) = app.view().and_then(|(pane, context)| pane.input(input, &context))
    {
        app.act(action);
    }
}

fn seek(playback: &mut Playback, key: char) {
    match key {
        ',' => playback.step(-1),
        '.' => playback.step(1),
        '[' => playback.skip(-1),
        ']' => playback.skip(1),
        '{' => playback.step(isize::MIN),
        _ => playback.step(isize::MAX),
    }
}

/// To the rank under the cursor, and on to its functions. Without one, back to all ranks.
fn narrow(app: &mut App) {
    let rank = app.view().and_then(|(pane, context)| pane.rank(&context));
    app.narrow(rank);
    if rank.is_some() {
        app.go_to(Tab::Functions);
    }
}

/// Undoes one thing, the nearest first.
fn escape(app: &mut App) {
    if app.help.take().is_some() {
        return;
    }
    let table = app.view().and_then(|(pane, _)| pane.table());
    if let Some(table) = table.filter(|table| !table.filter().is_empty()) {
        table.set_filter(String::new());
    } else if !app.go_back() {
        app.narrow(None);
    }
}

fn type_filter(app: &mut App, key: KeyCode, control: bool) {
    app.is_typing_filter = !matches!(key, KeyCode::Enter | KeyCode::Esc);
    let Some(table) = app.view().and_then(|(pane, _)| pane.table()) else {
        app.is_typing_filter = false;
        return;
    };
    let mut filter = table.filter().to_owned();
    match key {
        KeyCode::Esc => filter.clear(),
        KeyCode::Char('u') if control => filter.clear(),
        KeyCode::Backspace => _ = filter.pop(),
        KeyCode::Char('h') if control => _ = filter.pop(),
        KeyCode::Char(character) if !control => filter.push(character),
        KeyCode::Up => return to_pane(app, Input::Up),
        KeyCode::Down => return to_pane(app, Input::Down),
        _ => return,
    }
    table.set_filter(filter);
}
