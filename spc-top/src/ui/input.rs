//! Keys and clicks as the panes see them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Home,
    End,
    Enter,
    Char(char),
    Click(Position),
}

impl Input {
    pub fn of(key: KeyEvent) -> Option<Self> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return match key.code {
                KeyCode::Char('b' | 'u') => Some(Self::PageUp),
                KeyCode::Char('f' | 'd') => Some(Self::PageDown),
                _ => None,
            };
        }
        Some(match key.code {
            KeyCode::Up | KeyCode::Char('k') => Self::Up,
            KeyCode::Down | KeyCode::Char('j') => Self::Down,
            KeyCode::Left | KeyCode::Char('h') => Self::Left,
            KeyCode::Right | KeyCode::Char('l') => Self::Right,
            KeyCode::PageUp => Self::PageUp,
            KeyCode::PageDown => Self::PageDown,
            KeyCode::Home | KeyCode::Char('g') => Self::Home,
            KeyCode::End => Self::End,
            KeyCode::Enter => Self::Enter,
            KeyCode::Char(character) => Self::Char(character),
            _ => return None,
        })
    }

    /// Where this takes a cursor in a list of `count` rows, of which `page` are on screen.
    pub fn move_row(self, row: usize, count: usize, page: usize) -> usize {
        let row = match self {
            Self::Up => row.saturating_sub(1),
            Self::Down => row.saturating_add(1),
            Self::PageUp => row.saturating_sub(page),
            Self::PageDown => row.saturating_add(page),
            Self::Home => 0,
            Self::End => usize::MAX,
            _ => row,
        };
        row.min(count.saturating_sub(1))
    }

    pub fn move_column(self, column: usize, count: usize) -> usize {
        let column = match self {
            Self::Left => column.saturating_sub(1),
            Self::Right => column.saturating_add(1),
            _ => column,
        };
        column.min(count.saturating_sub(1))
    }
}
