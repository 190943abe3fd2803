//! Turns records into ranks.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use spc_layout::snapshot::{Catalog, Identity, Location, Module, Name, Rank};

use super::record::{Header, Kind};
use super::{Row, delta, shared};

/// Views walk over the ranks that were not seen, so a false size must not get through.
const MAX_WORLD_SIZE: u32 = 1 << 24;

#[derive(Default)]
pub struct Decoder {
    shared: Vec<Arc<dyn Any + Send + Sync>>,
    /// The rows of the base frame, by the number of their identity.
    base: HashMap<u32, Vec<u8>>,
    names: HashSet<Name>,
}

impl Decoder {
    pub fn shared_items(&self) -> u32 {
        self.shared.len() as u32
    }

    pub fn add_shared(&mut self, header: &Header, body: &[u8]) -> Result<()> {
        header.unpack(body, |label, content| {
            self.shared.push(match label {
                shared::IDENTITY => Arc::new(checked(parse(content)?)?),
                shared::CATALOG => Arc::new(parse::<Catalog>(content)?),
                shared::MODULE => Arc::new(parse::<Module>(content)?),
                shared::LOCATION => Arc::new(parse::<Location>(content)?),
                _ => bail!("a shared item is of the unknown type {label}"),
            });
            Ok(())
        })
    }

    /// Takes a key frame as the base without building its ranks.
    pub fn set_base(&mut self, header: &Header, body: &[u8]) -> Result<()> {
        self.base.clear();
        header.unpack(body, |identity, row| {
            self.base.insert(identity, row.to_vec());
            Ok(())
        })
    }

    pub fn frame(&mut self, header: &Header, body: &[u8]) -> Result<Vec<Arc<Rank>>> {
        let mut ranks = Vec::new();
        let mut next_base = HashMap::new();
        header.unpack(body, |identity, content| {
            match self.base.get(&identity).filter(|_| header.kind != Kind::Key) {
                None if header.kind != Kind::Chained => ranks.push(self.rank(identity, content)?),
                base => {
                    let row = delta::add(content, base.map_or(&[], Vec::as_slice))?;
                    ranks.push(self.rank(identity, &row)?);
                    if header.kind == Kind::Chained {
                        next_base.insert(identity, row);
                    }
                }
            }
            Ok(())
        })?;
        if header.kind == Kind::Chained {
            self.base = next_base;
        }
        Ok(ranks)
    }

    fn rank(&mut self, identity: u32, row: &[u8]) -> Result<Arc<Rank>> {
        let Row { catalog, modules, locations, mut rank } = parse(row)?;
        rank.identity = self.item(identity)?;
        rank.counters.catalog = self.item(catalog)?;
        rank.modules =
            modules.into_iter().map(|number| self.item(number)).collect::<Result<_>>()?;
        for (site, location) in rank.sites.iter_mut().zip(locations) {
            site.location = location.map(|number| self.item(number)).transpose()?;
        }
        let functions = rank.functions.iter_mut().map(|function| &mut function.name);
        for name in functions.chain(rank.sites.iter_mut().map(|site| &mut site.function)) {
            match self.names.get(name) {
                Some(known) => *name = known.clone(),
                None => drop(self.names.insert(name.clone())),
            }
        }
        Ok(Arc::new(rank))
    }

    fn item<T: Any + Send + Sync>(&self, number: u32) -> Result<Arc<T>> {
        let item = self.shared.get(number as usize).and_then(|item| item.clone().downcast().ok());
        item.with_context(|| format!("shared item {number} is missing"))
    }
}

fn parse<T: DeserializeOwned>(content: &[u8]) -> Result<T> {
    rmp_serde::from_slice(content).context("it has fields that only a newer spc-top may know")
}

fn checked(identity: Identity) -> Result<Identity> {
    let size = identity.world_size.unwrap_or(MAX_WORLD_SIZE);
    ensure!(
        identity.rank < size && size <= MAX_WORLD_SIZE,
        "it claims rank {} of {size}, and a job has at most {MAX_WORLD_SIZE}",
        identity.rank
    );
    Ok(identity)
}
