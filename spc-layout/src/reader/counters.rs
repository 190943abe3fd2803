//! Reads the counters that a descriptor lists.

use std::sync::Arc;

use crate::clock::Frequency;
use crate::descriptor::{BinSlots, CounterList, Shape, Slot};
use crate::error::{Cause, invalid};
use crate::snapshot::{Catalog, CounterSpec, Counters, Rules, Unit};

const MAX_BINS: i32 = 256;
const MAX_WORDS: usize = 1 << 16;

/// The latest few catalogs, each with the list and the rules that it was made from.
#[derive(Debug, Default)]
pub struct Catalogs(Vec<Known>);

type Known = (Arc<CounterList>, Vec<Option<Rules>>, Arc<Catalog>);

impl Catalogs {
    const REMEMBERED: usize = 8;

    fn get(&mut self, list: &Arc<CounterList>, words: &[u64]) -> Arc<Catalog> {
        let rules_of = |slot: &Slot| read_rules(slot.bins?, words);
        let rules: Vec<_> =
            list.slots.iter().filter(|slot| slot.bins.is_some()).map(rules_of).collect();
        if let Some((.., catalog)) =
            self.0.iter().find(|known| Arc::ptr_eq(&known.0, list) && known.1 == rules)
        {
            return catalog.clone();
        }
        let specs = list.slots.iter().map(|slot| CounterSpec {
            name: slot.name.clone(),
            kind: slot.kind,
            unit: slot.unit.clone(),
            rules: rules_of(slot),
        });
        let catalog =
            Arc::new(Catalog { specs: specs.collect(), unavailable: list.unavailable.clone() });
        self.0.truncate(Self::REMEMBERED - 1);
        self.0.insert(0, (list.clone(), rules, catalog.clone()));
        catalog
    }
}

/// `None` where Open MPI has left the rules zero, so that the bins have no meaning.
fn read_rules(slots: BinSlots, words: &[u64]) -> Option<Rules> {
    let numbers: &[i32] = bytemuck::cast_slice(words).get(slots.rules_offset / 4..)?;
    match (slots.shape, numbers) {
        (Shape::Collective, &[4, message_edge, communicator_edge, ..]) => {
            Some(Rules::Collective { message_edge, communicator_edge })
        }
        (Shape::Range, &[count @ 1..=MAX_BINS, ..]) => {
            Some(Rules::Range { edges: numbers.get(1..count as usize)?.to_vec() })
        }
        _ => None,
    }
}

#[derive(Debug)]
pub struct CounterReader {
    list: Arc<CounterList>,
    catalog: Option<Arc<Catalog>>,
}

impl CounterReader {
    pub fn new(list: Arc<CounterList>) -> Self {
        Self { list, catalog: None }
    }

    /// `file` is the start of the data file.
    pub fn read(
        &mut self,
        file: &[u64],
        frequency: Frequency,
        catalogs: &mut Catalogs,
    ) -> Result<Counters, Cause> {
        let catalog = self.catalog.get_or_insert_with(|| catalogs.get(&self.list, file)).clone();
        let mut words = Vec::with_capacity(catalog.specs.len() + 8);
        for (slot, spec) in self.list.slots.iter().zip(&catalog.specs) {
            let at = |offset: usize, count| {
                let found =
                    file.get(offset / 8..offset / 8 + count).filter(|_| offset.is_multiple_of(8));
                found.ok_or_else(|| {
                    invalid(format!("counter {:?} lies outside its data file", slot.name))
                })
            };
            let value = at(slot.value_offset, 1)?[0];
            words.push(if slot.unit == Unit::Time { frequency.ns(value) } else { value });
            if let Some(bins) = slot.bins.filter(|_| spec.rules.is_some()) {
                words.extend_from_slice(at(bins.bins_offset, spec.bin_count())?);
            }
            if words.len() > MAX_WORDS {
                return Err(invalid("it lists more than 65,536 values"));
            }
        }
        Ok(Counters { catalog, words })
    }
}
