//! Wrapped text that scrolls.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::{columns, put, put_right, rows, split_off_bottom};
use crate::text;
use crate::ui::input::Input;
use crate::ui::theme;

#[derive(Default)]
pub struct Page {
    /// What starts a paragraph's first line, its text, and the text's style.
    paragraphs: Vec<(String, String, Style)>,
    first_visible: usize,
    height: usize,
}

impl Page {
    pub fn clear(&mut self) {
        self.paragraphs.clear();
    }

    pub fn heading(&mut self, title: &str) {
        if !self.paragraphs.is_empty() {
            self.add("", "", theme::PLAIN);
        }
        self.add("", title, theme::HEADING);
    }

    /// Lines after the first are indented by the width of `lead`.
    pub fn add(&mut self, lead: &str, content: &str, style: Style) {
        self.paragraphs.push((lead.into(), text::safe(content).into(), style));
    }

    pub fn input(&mut self, input: Input) {
        self.first_visible = input.move_row(self.first_visible, usize::MAX, self.height);
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        let mut lines = Vec::new();
        for (lead, content, style) in &self.paragraphs {
            let indent = text::width(lead);
            let wrapped = wrap(content, usize::from(area.width).saturating_sub(indent));
            let leads = [lead.as_str()].into_iter().chain(std::iter::repeat(""));
            lines.extend(leads.zip(wrapped).map(|(lead, line)| (lead, indent, line, *style)));
        }
        let (area, last_row) =
            split_off_bottom(area, usize::from(lines.len() > area.height.into()));
        self.height = area.height.into();
        self.first_visible = self.first_visible.min(lines.len().saturating_sub(self.height));
        let visible = lines[self.first_visible..].iter().take(self.height);
        for (row, &(lead, indent, line, style)) in visible.enumerate() {
            put(lead, theme::STRONG, rows(area, row, 1), buffer);
            put(line, style, columns(rows(area, row, 1), indent, usize::MAX), buffer);
        }
        if let more @ 1.. = lines.len().saturating_sub(self.first_visible + self.height) {
            let more = format!("↓ {}", text::counted(more, "more line"));
            put_right(&more, theme::FAINT, last_row, buffer);
        }
    }
}

/// Breaks at spaces, and within a word only if it is longer than a line.
pub fn wrap(mut content: &str, width: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    loop {
        let mut used = 0;
        let overflow = content.char_indices().find(|&(at, character)| {
            used += text::width(character.encode_utf8(&mut [0; 4]));
            used > width && at > 0
        });
        let Some((at, character)) = overflow else { break };
        let space = content[..at + character.len_utf8()].rfind(' ').filter(|&space| space > 0);
        let (line, rest) = content.split_at(space.unwrap_or(at));
        lines.push(line);
        content = rest.trim_start();
    }
    lines.push(content);
    lines
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn wrapping_loses_nothing() {
        assert_eq!(wrap("rank 3 waits for rank 4", 12), ["rank 3 waits", "for rank 4"]);
        assert_eq!(wrap("in /a/long/path", 6), ["in", "/a/lon", "g/path"]);
        assert_eq!(wrap("計算する", 5), ["計算", "する"]);
        assert_eq!(wrap("ab", 0), ["a", "b"]);
    }
}
