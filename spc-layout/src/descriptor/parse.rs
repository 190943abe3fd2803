//! Reads descriptors, spc's and Open MPI's. Entities other than XML's own five are refused.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::Arc;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::{BinSlots, CounterList, Descriptor, KINDS, Shape, Slot, UNITS};
use crate::catalog;
use crate::error::{Cause, invalid};
use crate::snapshot::{Name, Unavailable, Unit};

/// Parses descriptors. The ranks of a job list the same counters, and it parses that part once.
#[derive(Debug, Default)]
pub struct Parser {
    /// The latest few counter lists, with the text that each came from.
    known: Vec<(String, Arc<CounterList>)>,
}

impl Parser {
    const REMEMBERED: usize = 8;

    pub fn parse(&mut self, xml: &str) -> Result<Descriptor, Cause> {
        if !xml.trim_end().ends_with("</SPC>") {
            return Err(invalid("not a whole SPC descriptor: it does not end in </SPC>"));
        }
        let start = xml.find("<counter>").ok_or_else(|| invalid("it lists no counter"))?;
        let process = memchr::memmem::rfind(&xml.as_bytes()[start..], b"<process ");
        let (head, rest) = xml.split_at(start);
        let (shared, tail) = rest.split_at(process.unwrap_or(rest.len()));

        let (mut data_file, mut freq_mhz, mut instance) = (None, None, None);
        for part in [head, tail] {
            for_each_element(part, |element| {
                match element.start.name().as_ref() {
                    b"filename" => data_file = Some(element.text()?.into()),
                    b"freq_mhz" => freq_mhz = Some(element.number()?),
                    b"process" => {
                        let text = element.attribute("instance")?.unwrap_or_default();
                        let parsed = u64::from_str_radix(&text, 16);
                        instance = Some(parsed.map_err(|_| invalid("its instance is no number"))?);
                    }
                    _ => {}
                }
                Ok(())
            })?;
        }
        Ok(Descriptor {
            data_file: data_file.ok_or_else(|| invalid("it has no <filename>"))?,
            freq_mhz: freq_mhz
                .filter(|mhz| (1..1_000_000).contains(mhz))
                .ok_or_else(|| invalid("it has no <freq_mhz> that a clock could have"))?,
            instance,
            counters: self.counter_list(shared)?,
        })
    }

    fn counter_list(&mut self, xml: &str) -> Result<Arc<CounterList>, Cause> {
        if let Some((_, list)) = self.known.iter().find(|(text, _)| text == xml) {
            return Ok(list.clone());
        }
        let list = Arc::new(parse_counters(xml)?);
        self.known.truncate(Self::REMEMBERED - 1);
        self.known.insert(0, (xml.to_owned(), list.clone()));
        Ok(list)
    }
}

fn parse_counters(xml: &str) -> Result<CounterList, Cause> {
    let mut list = CounterList::default();
    let mut rules_offset = None;
    for_each_element(xml, |element| {
        match (element.start.name().as_ref(), list.slots.last_mut()) {
            (b"name", _) => {
                let name = Name::from(element.text()?);
                let (kind, unit) = catalog::kind_and_unit(&name);
                list.slots.push(Slot { name, kind, unit, value_offset: usize::MAX, bins: None });
                rules_offset = None;
            }
            (b"value_offset", Some(slot)) => {
                if let Some(text) = element.attribute("kind")? {
                    let known = KINDS.into_iter().find(|(_, name)| *name == text);
                    slot.kind = known.map_or(slot.kind, |(kind, _)| kind);
                }
                if let Some(text) = element.attribute("unit")? {
                    let known = UNITS.into_iter().find(|(_, name)| *name == text);
                    slot.unit = known.map_or_else(|| Unit::Other(text.into()), |(unit, _)| unit);
                }
                slot.value_offset = element.number()?;
            }
            (b"rules_offset", _) => rules_offset = element.offset()?,
            (b"bin_offset", Some(slot)) => {
                let is_algorithm = slot.name.starts_with(catalog::ALGORITHM_PREFIX);
                let shape = if is_algorithm { Shape::Collective } else { Shape::Range };
                slot.bins =
                    rules_offset.zip(element.offset()?).map(|(rules_offset, bins_offset)| {
                        BinSlots { shape, rules_offset, bins_offset }
                    });
            }
            (b"unavailable", _) => {
                let reason = element.attribute("reason")?.unwrap_or_default();
                list.unavailable.push(Unavailable { reason, names: Vec::new() });
            }
            (b"missing", _) => {
                let name = element.text()?.into();
                if let Some(group) = list.unavailable.last_mut() {
                    group.names.push(name);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(list)
}

/// A start tag, and the reader that stands behind it.
struct Element<'r, 'x> {
    start: &'r BytesStart<'x>,
    reader: &'r mut Reader<&'x [u8]>,
}

/// Visits the start tags of a part of a document, which need not close what it opens.
fn for_each_element(
    xml: &str,
    mut visit: impl FnMut(&mut Element) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().allow_unmatched_ends = true;
    loop {
        match reader.read_event()? {
            Event::Start(start) => visit(&mut Element { start: &start, reader: &mut reader })?,
            Event::DocType(_) => return Err(invalid("a descriptor may not have a DOCTYPE")),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

impl Element<'_, '_> {
    fn text(&mut self) -> Result<String, Cause> {
        let raw = self.reader.read_text(self.start.name())?;
        Ok(unescape(raw.trim()).map_err(quick_xml::Error::from)?.into_owned())
    }

    fn number<T: FromStr>(&mut self) -> Result<T, Cause> {
        self.text()?.parse().map_err(|_| {
            invalid(format!(
                "<{}> holds no valid number",
                self.start.name().as_ref().escape_ascii()
            ))
        })
    }

    /// A negative offset means that there is none.
    fn offset(&mut self) -> Result<Option<usize>, Cause> {
        Ok(self.number::<i64>()?.try_into().ok())
    }

    fn attribute(&self, name: &str) -> Result<Option<String>, Cause> {
        let attribute = self.start.try_get_attribute(name).map_err(quick_xml::Error::from)?;
        Ok(attribute.map(|found| found.unescape_value()).transpose()?.map(Cow::into_owned))
    }
}
