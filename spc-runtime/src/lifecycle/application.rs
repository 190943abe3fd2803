//! Makes the counters and sections that the application asks for, publishing the process if need be.

use spc_layout::catalog;
use spc_layout::snapshot::{Kind, Level, Rules, Unit};

use super::publication::{self, Publication};
use crate::config::{SETTINGS, launch};
use crate::mpi::pvars::variables;
use crate::record::counters::{self, Counter, Shape};
use crate::record::sections::Section;

const MAX_NAME_BYTES: usize = 100;
const MAX_UNIT_BYTES: usize = 32;
const MAX_EDGES: usize = 255;

pub fn is_on() -> bool {
    !crate::record::is_abandoned() && SETTINGS.level != Level::Off
}

fn published<T>(work: impl FnOnce(&mut Publication) -> Option<T>) -> Option<T> {
    if !is_on() {
        return None;
    }
    if !publication::has_begun() && launch::may_be_rank_0() {
        SETTINGS.warn_of_mistakes();
    }
    publication::with(work)?
}

pub fn section(name: &[u8]) -> Option<&'static Section> {
    published(|_| Some(()))?;
    Section::find_or_add(name)
}

/// The same arguments give the same counter again.
pub fn counter(name: &[u8], shape: Shape, unit: &[u8], edges: &[i64]) -> Option<&'static Counter> {
    let (name, unit) = (String::from_utf8_lossy(name), String::from_utf8_lossy(unit));
    let name = name.trim();
    let complain = |why: &String| warn_once!("counter {name:?} is ignored: {why}");
    published(|publication| {
        register(publication, name, shape, unit.trim(), edges).inspect_err(complain).ok()
    })
}

fn register(
    publication: &mut Publication,
    name: &str,
    shape: Shape,
    unit: &str,
    edges: &[i64],
) -> Result<&'static Counter, String> {
    // XML can hold neither control characters nor the last two of the basic plane.
    let is_text = |text: &str, most| {
        text.len() <= most
            && !text.chars().any(|c| c.is_control() || "\u{fffe}\u{ffff}".contains(c))
    };
    if name.is_empty() || !is_text(name, MAX_NAME_BYTES) {
        return Err(format!("a name has 1 to {MAX_NAME_BYTES} bytes, and no control characters"));
    }
    if catalog::is_built_in(name) {
        return Err("names that start with SPC_ or OMPI_SPC_ are for built-in counters".into());
    }
    if !is_text(unit, MAX_UNIT_BYTES) {
        return Err(format!("a unit has up to {MAX_UNIT_BYTES} bytes, and no control characters"));
    }
    let narrow = edges.iter().take(MAX_EDGES).map_while(|&edge| i32::try_from(edge).ok());
    let narrow: Vec<_> = narrow.collect();
    if narrow.len() < edges.len() || !narrow.is_sorted_by(|a, b| a < b) {
        return Err(format!("a histogram has up to {MAX_EDGES} ascending edges of 32 bits"));
    }
    let unit = match (shape, unit) {
        (Shape::Timer, _) => Unit::Time,
        (_, "" | "count") => Unit::Count,
        (_, "bytes" | "B") => Unit::Bytes,
        // In a descriptor, `cycles` marks a time.
        (_, "cycles") => Unit::Other("CPU cycles".into()),
        (_, own) => Unit::Other(own.into()),
    };
    if let Some(known) = counters::find(name) {
        let is_same = (known.shape, &known.slot.unit, &known.edges) == (shape, &unit, &narrow);
        return is_same.then_some(known).ok_or("it exists with another kind, unit or edges".into());
    }
    let kind = match shape {
        Shape::Gauge => Kind::Gauge,
        Shape::Watermark => Kind::Watermark,
        Shape::Sum | Shape::Timer | Shape::Histogram => Kind::Sum,
    };
    let rules = (shape == Shape::Histogram).then(|| Rules::Range { edges: narrow.clone() });
    let slot = publication.block.add_own(name.into(), kind, unit, rules.as_ref());
    let slot = slot.ok_or("there is no room for more counters")?.clone();
    publication.update_descriptor();
    variables::add(std::slice::from_ref(&slot));
    Ok(Counter::register(shape, slot, narrow))
}
