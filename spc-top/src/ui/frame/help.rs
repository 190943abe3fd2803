//! The help screen.

use crate::ui::panes::Tab;
use crate::ui::theme;
use crate::ui::widgets::Page;

const KEYS: &[(&str, &[(&str, &str)])] = &[
    (
        "Keys",
        &[
            ("Tab, Shift-Tab", "Next, previous pane. Its capital letter jumps to one."),
            ("↑ ↓ PgUp PgDn", "Move; also j, k, Home, End and the wheel."),
            ("Enter, Esc", "Open what is under the cursor; go back."),
            ("s ← →, r", "Sort by another column; reverse the order."),
            ("/", "Filter by words, or ranks by number as in 0-3,8."),
            ("t", "Totals of the whole run, or rates since the last refresh."),
            ("o", "Only the rank under the cursor, in all tables; or all again."),
            ("m, n", "Next, previous metric of a heat map."),
            ("Space, + -", "Pause; refresh or replay faster, slower."),
            (", . [ ] { }", "In a replay: step a frame, skip a tenth, go to either end."),
            ("Mouse", "Click a tab, a column's title, a row, a cell or a key below."),
            ("q", "Quit."),
        ],
    ),
    (
        "Figures",
        &[
            ("-", "Not measured, which is not the same as 0."),
            ("Useful time", "Time outside MPI."),
            ("Load balance", "Mean over maximum useful time."),
            ("Communication", "Maximum useful time over elapsed time."),
            ("Efficiency", "Their product. \"Now\" is the last 5 s, or one frame of a replay."),
            ("!", "A culprit: the others wait for this rank."),
        ],
    ),
];

pub fn page() -> Page {
    let mut page = Page::default();
    for (title, keys) in KEYS {
        page.heading(title);
        for (keys, meaning) in *keys {
            page.add(&format!("  {keys:<16}"), meaning, theme::PLAIN);
        }
    }
    page.heading("Panes");
    for tab in Tab::bar() {
        page.add(
            &format!("  {}  {:<13}", tab.key(), tab.title(false)),
            &tab.purpose(),
            theme::PLAIN,
        );
    }
    page
}
