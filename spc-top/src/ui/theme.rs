//! Colours and symbols.
//!
//! Text keeps the terminal's own colours, and accents are mid-tones that read on black and on
//! white, so nothing has to guess the background. Panes always draw in colour and Unicode;
//! [`Theme::restrict`] then takes out what the terminal lacks.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().fg(Color::Indexed(244));
pub const ACCENT: Style = Style::new().fg(Color::Indexed(32));
pub const HEADING: Style = ACCENT.bold();
pub const GOOD: Style = Style::new().fg(Color::Indexed(29));
pub const WARNING: Style = Style::new().fg(Color::Indexed(166));
pub const BAD: Style = Style::new().fg(Color::Indexed(196)).bold();
/// White on blue, by way of reverse video so that it survives the loss of its colours.
pub const SELECTED: Style = badge(25);
/// Unlike any colour of a heat map.
pub const MAP_CURSOR: Style = badge(162).bold();
pub const GOOD_BADGE: Style = badge(29).bold();
pub const WARNING_BADGE: Style = badge(166).bold();
pub const BAD_BADGE: Style = badge(160).bold();
pub const FAINT_BADGE: Style = badge(241).bold();

const fn badge(background: u8) -> Style {
    Style::new().fg(Color::Indexed(background)).bg(Color::Indexed(231)).reversed()
}

/// Dark blue to yellow. It grows lighter at each step, so it needs no sense of hue.
const HEAT_COLORS: [u8; 10] = [18, 25, 31, 30, 36, 71, 77, 149, 185, 226];
const HEAT_SHADES: [char; 4] = ['░', '▒', '▓', '█'];
const HEAT_ASCII: [char; 8] = [':', '-', '=', '+', '*', '%', '#', '@'];

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub color: bool,
    pub unicode: bool,
}

impl Theme {
    /// By `NO_COLOR` and the locale.
    pub fn from_environment() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set).unwrap_or_default();
        let unicode = locale.to_lowercase().replace('-', "").contains("utf8");
        Self { color: set("NO_COLOR").is_none(), unicode }
    }

    /// What fills a cell of a heat map, for a fraction of the scale above zero. Text in the
    /// same style reads on it.
    pub fn heat(self, fraction: f64) -> (char, Style) {
        let step = |steps: usize| ((fraction * steps as f64) as usize).min(steps - 1);
        match (self.color, self.unicode) {
            (true, _) => {
                let step = step(HEAT_COLORS.len());
                let text = Color::Indexed(if step < 4 { 231 } else { 16 });
                (' ', Style::new().fg(text).bg(Color::Indexed(HEAT_COLORS[step])))
            }
            (false, true) => (HEAT_SHADES[step(HEAT_SHADES.len())], PLAIN),
            (false, false) => (HEAT_ASCII[step(HEAT_ASCII.len())], PLAIN),
        }
    }

    pub fn restrict(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if !self.color {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
            if !self.unicode && !cell.symbol().is_ascii() {
                cell.set_char(to_ascii(cell.symbol()));
            }
        }
    }
}

fn to_ascii(symbol: &str) -> char {
    match symbol {
        "─" | "▃" => '-',
        "│" => '|',
        "·" | "▂" => '.',
        "▁" => '_',
        "▄" => '=',
        "▅" => '+',
        "▆" => '*',
        "▇" | "■" => '#',
        "×" => 'x',
        "▲" | "↑" => '^',
        "▼" | "↓" => 'v',
        "←" => '<',
        "→" | "≥" => '>',
        _ => '?',
    }
}
