//! Writes a descriptor. Open MPI's readers count lines, so the layout of the text is fixed.

use std::fmt::{self, Write};
use std::path::Path;

use quick_xml::escape::escape;

use super::{CounterList, KINDS, Slot, UNITS};
use crate::catalog;
use crate::clock::Frequency;
use crate::records::{Field, Header, Record, TableEntry};
use crate::segment::{Segment, TABLES};
use crate::snapshot::{Identity, Unit};

/// The descriptor of a segment that lies in `data_file`.
pub fn render(
    data_file: &Path,
    identity: &Identity,
    frequency: Frequency,
    counters: &CounterList,
) -> String {
    let mut xml = String::with_capacity(64 << 10);
    // Writing to a string cannot fail.
    _ = write_all(&mut xml, data_file, identity, frequency, counters);
    xml
}

/// Brings what [`render`] gave up to date after one slot was added, without rendering the others.
pub fn add_last_counter(xml: &mut String, counters: &CounterList) {
    let Some(slot) = counters.slots.last() else { return };
    // Users' text is escaped, so none of it looks like a tag.
    let end_of = |xml: &str, tag: &str| {
        memchr::memmem::rfind(xml.as_bytes(), tag.as_bytes()).map(|start| start + tag.len())
    };
    let mut element = String::new();
    _ = write_counter(&mut element, slot);
    let earlier = ["</extra_counter>\n", "</counter>\n", "</freq_mhz>\n"];
    let mut earlier = earlier.into_iter().skip(is_classic(slot).into());
    xml.insert_str(earlier.find_map(|tag| end_of(xml, tag)).unwrap_or(0), &element);
    if is_classic(slot)
        && let Some(start) = end_of(xml, "<num_counters>")
    {
        let count = counters.slots.iter().filter(|slot| is_classic(slot)).count();
        xml.replace_range(start..start + (count - 1).to_string().len(), &count.to_string());
    }
}

fn is_classic(slot: &Slot) -> bool {
    slot.value_offset < crate::classic::BYTES
}

fn write_all(
    xml: &mut String,
    data_file: &Path,
    identity: &Identity,
    frequency: Frequency,
    counters: &CounterList,
) -> fmt::Result {
    xml.push_str("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<SPC>\n");
    writeln!(xml, "\t<filename>{}</filename>", escape(data_file.to_string_lossy()))?;
    writeln!(xml, "\t<file_size>{}</file_size>", size_of::<Segment>())?;
    let (classic, extra): (Vec<_>, Vec<_>) =
        counters.slots.iter().partition(|slot| is_classic(slot));
    writeln!(xml, "\t<num_counters>{}</num_counters>", classic.len())?;
    writeln!(xml, "\t<freq_mhz>{}</freq_mhz>", frequency.mhz())?;
    classic.into_iter().chain(extra).try_for_each(|slot| write_counter(xml, slot))?;
    for group in &counters.unavailable {
        writeln!(xml, "\t<unavailable reason=\"{}\">", escape(&group.reason))?;
        for name in &group.names {
            writeln!(xml, "\t\t<missing>{}</missing>", escape(&**name))?;
        }
        xml.push_str("\t</unavailable>\n");
    }
    write_tables(xml)?;
    // What differs between ranks comes last, so that a reader can skip the part that they share.
    let Identity { instance, rank, job_key, .. } = identity;
    let size = identity.world_size.unwrap_or(1);
    writeln!(
        xml,
        "\t<process instance=\"{instance:016x}\" rank=\"{rank}\" world_size=\"{size}\">"
    )?;
    writeln!(xml, "\t\t<job_key>{}</job_key>\n\t</process>\n</SPC>", escape(job_key))
}

/// Says a counter's kind and unit where its name doesn't.
fn attributes(slot: &Slot) -> String {
    if slot.name.contains("SPC_")
        && catalog::kind_and_unit(&slot.name) == (slot.kind, slot.unit.clone())
    {
        return String::new();
    }
    let kind = KINDS.iter().find(|(kind, _)| *kind == slot.kind).map_or("", |(_, name)| name);
    let unit = match &slot.unit {
        Unit::Other(unit) => escape(&**unit),
        known => UNITS.iter().find(|(unit, _)| unit == known).map_or("", |(_, name)| name).into(),
    };
    format!(" kind=\"{kind}\" unit=\"{unit}\"")
}

fn write_counter(xml: &mut String, slot: &Slot) -> fmt::Result {
    let element = if is_classic(slot) { "counter" } else { "extra_counter" };
    let (rules, bins) =
        slot.bins.map_or((-1, -1), |bins| (bins.rules_offset as i64, bins.bins_offset as i64));
    write!(
        xml,
        "\t<{element}>\n\
         \t\t<name>{name}</name>\n\
         \t\t<value_offset{attributes}>{value}</value_offset>\n\
         \t\t<rules_offset>{rules}</rules_offset>\n\
         \t\t<bin_offset>{bins}</bin_offset>\n\
         \t</{element}>\n",
        name = escape(&*slot.name),
        attributes = attributes(slot),
        value = slot.value_offset,
    )
}

fn write_tables(xml: &mut String) -> fmt::Result {
    writeln!(xml, "\t<header version=\"{}\" offset=\"{}\">", Header::VERSION, Header::OFFSET)?;
    write_fields(xml, Header::<u64>::FIELDS)?;
    xml.push_str("\t</header>\n");
    for (kind, table) in TABLES.iter().enumerate() {
        let used = Segment::DIRECTORY_OFFSET
            + kind * size_of::<TableEntry>()
            + std::mem::offset_of!(TableEntry, used);
        writeln!(
            xml,
            "\t<table name=\"{}\" kind=\"{kind}\" offset=\"{}\" stride=\"{}\" capacity=\"{}\" \
             used_offset=\"{used}\">",
            table.name, table.offset, table.stride, table.capacity
        )?;
        write_fields(xml, table.fields)?;
        xml.push_str("\t</table>\n");
    }
    Ok(())
}

fn write_fields(xml: &mut String, fields: &[Field]) -> fmt::Result {
    let mut offset = 0;
    for Field { name, kind, words } in fields {
        write!(xml, "\t\t<field name=\"{name}\" type=\"{kind}\" offset=\"{offset}\"")?;
        match words {
            1 => xml.push_str("/>\n"),
            _ => writeln!(xml, " count=\"{words}\"/>")?,
        }
        offset += words * 8;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Kind;

    #[test]
    fn adding_counters_one_by_one_gives_what_rendering_them_all_does() {
        let whole = |counters: &CounterList| {
            render(Path::new("data"), &Identity::default(), Frequency::from_hz(1), counters)
        };
        let mut counters = CounterList::default();
        let mut xml = whole(&counters);
        for index in 0..160 {
            let value_offset = 8 * index + if index % 3 == 1 { crate::classic::BYTES } else { 0 };
            let name = format!("</counter>\n<num_counters>{index}").into();
            let (kind, unit) = (Kind::Sum, Unit::Count);
            counters.slots.push(Slot { name, kind, unit, value_offset, bins: None });
            add_last_counter(&mut xml, &counters);
            assert_eq!(xml, whole(&counters));
        }
    }
}
