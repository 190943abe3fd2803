//! Users' text on a terminal: it must neither act as a command nor break a table's columns.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Writes control characters, and those that reorder a line, as escapes such as `\u{1b}`.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if acts(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

fn acts(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The columns that safe text takes.
pub fn width(text: &str) -> usize {
    text.width()
}

/// Safe text of at most `columns` columns. Text that was cut ends in `~`.
pub fn fit(text: &str, columns: usize) -> Cow<'_, str> {
    let text = safe(text);
    if width(&text) <= columns {
        return text;
    }
    let mut used = 0;
    let kept = text.chars().take_while(|character| {
        used += character.width().unwrap_or(0);
        used < columns
    });
    Cow::Owned(kept.chain((columns > 0).then_some('~')).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_become_text_and_wide_characters_count_double() {
        assert_eq!(safe("a\x1b[2J\nb\u{9b}\u{202e}é"), r"a\u{1b}[2J\nb\u{9b}\u{202e}é");
        assert_eq!(fit("solve", 5), "solve");
        assert_eq!(fit("計算する", 6), "計算~");
        assert_eq!(fit("solve", 0), "");
    }
}
