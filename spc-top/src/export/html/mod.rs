//! The report as one HTML file that needs no network.
//!
//! Findings and tables are plain markup, so a preview without scripts shows them. The scripts in
//! `assets` sort the tables and draw the charts, from the JSON that [`charts`] puts in each job.

mod charts;
mod markup;
mod overview;
mod tables;
#[cfg(test)]
mod tests;
mod timeline;

use std::io::{self, Write};

use spc_layout::snapshot::Snapshot;

use self::markup::Text;
pub use self::timeline::Timeline;
use super::text::title;

const STYLE: &str = include_str!("assets/page.css");
const SCRIPTS: [&str; 7] = [
    include_str!("assets/common.js"),
    include_str!("assets/tables.js"),
    include_str!("assets/ranks.js"),
    include_str!("assets/matrix.js"),
    include_str!("assets/histograms.js"),
    include_str!("assets/sections.js"),
    include_str!("assets/main.js"),
];
/// The browser itself then refuses any request.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub fn write(jobs: &[(Snapshot, Timeline)], out: &mut dyn Write) -> io::Result<()> {
    let name = match jobs {
        [(job, _)] => title(job),
        _ => format!("{} jobs", jobs.len()),
    };
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\"><title>{}</title>\n<style>\n{STYLE}</style></head><body>",
        Text(&name),
    )?;
    if jobs.len() > 1 {
        writeln!(out, "<ol class=\"jobs\">")?;
        for (index, (job, _)) in jobs.iter().enumerate() {
            writeln!(out, "<li><a href=\"#job-{index}\">{}</a></li>", Text(&title(job)))?;
        }
        writeln!(out, "</ol>")?;
    }
    for (index, (job, timeline)) in jobs.iter().enumerate() {
        writeln!(out, "<article id=\"job-{index}\">")?;
        overview::write(job, out)?;
        writeln!(out, "<noscript><p class=\"note\">The charts need JavaScript.</p></noscript>")?;
        writeln!(out, "<div data-slot=\"ranks\"></div>")?;
        tables::calls(job, out)?;
        writeln!(out, "<div data-slot=\"messages\"></div>")?;
        tables::sections(job, out)?;
        writeln!(out, "<div data-slot=\"sections\"></div>")?;
        tables::others(job, out)?;
        charts::write(job, timeline, out)?;
        writeln!(out, "</article>")?;
    }
    writeln!(out, "<footer>Made by spc {}</footer>", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "<script>\n\"use strict\";\n{}</script></body></html>", SCRIPTS.join("\n"))
}
