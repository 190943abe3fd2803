//! Turns records into ranks.

use std::any::Any;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use spc_layout::pool::Pool;
use spc_layout::snapshot::{Catalog, Detail, Identity, Location, Module, Rank};

use super::record::{Header, Kind};
use super::weight::{Budget, Weight};
use super::{Row, delta, shared};

#[derive(Default)]
pub struct Decoder {
    shared: Vec<Arc<dyn Any + Send + Sync>>,
    /// The rows of the base frame, by the number of their identity.
    base: HashMap<u32, Box<[u8]>>,
    names: Pool<str>,
    /// A frame may be larger than its own record allows, since it also draws on the key frame.
    pub file_bytes: usize,
}

impl Decoder {
    pub fn shared_items(&self) -> u32 {
        self.shared.len() as u32
    }

    pub fn add_shared(&mut self, header: &Header, body: &[u8]) -> Result<()> {
        let mut budget = Budget::for_input(body.len());
        header.unpack(body, |label, content| {
            budget.spend(match label {
                shared::IDENTITY => self.share(checked(parse(content)?)?, content),
                shared::CATALOG => self.share(parse::<Catalog>(content)?, content),
                shared::MODULE => self.share(parse::<Module>(content)?, content),
                shared::LOCATION => self.share(parse::<Location>(content)?, content),
                _ => bail!("a shared item is of the unknown type {label}"),
            })
        })
    }

    fn budget(&self, body: &[u8]) -> Budget {
        Budget::for_input(self.file_bytes.max(body.len()))
    }

    /// Returns its weight.
    fn share(&mut self, item: impl Weight + Any + Send + Sync, content: &[u8]) -> usize {
        let bytes = item.bytes(content);
        self.shared.push(Arc::new(item));
        bytes
    }

    /// Takes a key frame as the base without building its ranks.
    pub fn set_base(&mut self, header: &Header, body: &[u8]) -> Result<()> {
        self.base.clear();
        let mut budget = self.budget(body);
        header.unpack(body, |identity, row| {
            self.base.insert(identity, row.into());
            budget.spend(size_of::<Rank>() + row.len())
        })
    }

    pub fn frame(
        &mut self,
        header: &Header,
        body: &[u8],
        detail: Detail,
    ) -> Result<Vec<Arc<Rank>>> {
        let (mut ranks, mut budget) = (Vec::new(), self.budget(body));
        let mut next_base = HashMap::default();
        header.unpack(body, |identity, content| {
            let base = self.base.get(&identity).filter(|_| header.kind != Kind::Key);
            let sum = base.map(|base| delta::add(content, base)).transpose()?;
            let row = sum.as_deref().unwrap_or(content);
            let rank = self.rank(identity, row)?;
            budget.spend(rank.bytes(row))?;
            ranks.push(Arc::new(rank.reduced_to(detail)));
            if header.kind == Kind::Chained {
                self.base.remove(&identity);
                next_base.insert(identity, row.into());
            }
            Ok(())
        })?;
        if header.kind == Kind::Chained {
            self.base = next_base;
        }
        Ok(ranks)
    }

    fn rank(&mut self, identity: u32, row: &[u8]) -> Result<Rank> {
        let Row::<Rank> { catalog, modules, locations, mut rank } = parse(row)?;
        rank.identity = self.item(identity)?;
        rank.counters.catalog = self.item(catalog)?;
        rank.modules =
            modules.into_iter().map(|number| self.item(number)).collect::<Result<_>>()?;
        for (site, location) in rank.sites.iter_mut().zip(locations) {
            site.location = location.map(|number| self.item(number)).transpose()?;
        }
        let functions = rank.functions.iter_mut().map(|function| &mut function.name);
        for name in functions.chain(rank.sites.iter_mut().map(|site| &mut site.function)) {
            *name = self.names.get(name, |_| name.clone());
        }
        Ok(rank)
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
    let most = Identity::MAX_WORLD_SIZE;
    let size = identity.world_size.unwrap_or(most);
    ensure!(
        identity.rank < size && size <= most,
        "it claims rank {} of {size}, and a job has at most {most}",
        identity.rank
    );
    Ok(identity)
}
