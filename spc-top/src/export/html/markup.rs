//! Users' text and tables as HTML.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};

use crate::text;

/// A table with more rows ends here, and says so.
pub const MOST_ROWS: usize = 500;
/// The rest are shown on request, which spares the browser their layout.
const FOLDED_ROWS: usize = 10;

/// Text that stays text, in an element or in a quoted attribute.
pub struct Text<'a>(pub &'a str);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        text::safe(self.0).chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            _ => out.write_char(character),
        })
    }
}

pub enum Cell {
    Name(String),
    /// With a second line, and what a pointer over it shows.
    Place {
        name: String,
        detail: String,
        tooltip: String,
    },
    /// The value to sort by, and its words.
    Number(f64, String),
    /// Between 0 and 1, with a bar.
    Share(f64),
    Unavailable,
}

impl Cell {
    pub fn duration(ns: u64) -> Self {
        Self::Number(ns as f64, text::duration(ns))
    }

    pub fn bytes(bytes: u64) -> Self {
        Self::Number(bytes as f64, text::bytes(bytes as f64))
    }

    pub fn count(count: u64) -> Self {
        Self::Number(count as f64, text::count(count as f64))
    }

    pub fn rank(rank: u32) -> Self {
        Self::Number(rank.into(), rank.to_string())
    }

    pub fn known<T>(value: Option<T>, cell: impl FnOnce(T) -> Self) -> Self {
        value.map_or(Self::Unavailable, cell)
    }
}

impl Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => write!(out, "<td class=\"name\">{}</td>", Text(name)),
            Self::Place { name, detail, tooltip } => write!(
                out,
                "<td class=\"name\" title=\"{}\">{}<small>{}</small></td>",
                Text(tooltip),
                Text(name),
                Text(detail)
            ),
            Self::Number(value, words) => {
                write!(out, "<td data-value=\"{value}\">{}</td>", Text(words))
            }
            Self::Share(share) => write!(
                out,
                "<td data-value=\"{share}\" class=\"share\" style=\"--share:{share:.4}\">{}</td>",
                text::percent(*share)
            ),
            Self::Unavailable => out.write_str("<td class=\"none\" title=\"Not measured\">–</td>"),
        }
    }
}

/// A card with a table, or nothing if there are no rows. Columns without any value are left out.
pub fn table<const N: usize>(
    out: &mut dyn Write,
    (heading, explanation): (&str, &str),
    columns: [&str; N],
    rows: impl ExactSizeIterator<Item = [Cell; N]>,
) -> io::Result<()> {
    let count = rows.len();
    let rows: Vec<_> = rows.take(MOST_ROWS).collect();
    let Some(first) = rows.first() else { return Ok(()) };
    let has_value =
        |&column: &usize| rows.iter().any(|row| !matches!(row[column], Cell::Unavailable));
    let shown: Vec<_> = (0..N).filter(has_value).collect();
    write!(out, "<section><header><h2>{heading}</h2><p>{explanation}")?;
    if count > MOST_ROWS {
        write!(out, " These are the first {MOST_ROWS} of {count}.")?;
    }
    write!(out, "</p></header>\n<div class=\"scroll\"><table><thead><tr>")?;
    for &column in &shown {
        let is_name = matches!(first[column], Cell::Name(_) | Cell::Place { .. });
        write!(
            out,
            "<th{}>{}</th>",
            if is_name { " class=\"name\"" } else { "" },
            columns[column]
        )?;
    }
    writeln!(out, "</tr></thead><tbody>")?;
    for (index, row) in rows.iter().enumerate() {
        write!(out, "<tr{}>", if index < FOLDED_ROWS { "" } else { " hidden" })?;
        shown.iter().try_for_each(|&column| write!(out, "{}", row[column]))?;
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</tbody></table></div></section>")
}
