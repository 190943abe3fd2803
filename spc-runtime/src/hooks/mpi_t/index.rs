//! One numbering for the library's pvars and ours.
//!
//! Both lists grow, and an index may never change. So each pvar gets the next index when it is first
//! seen, the library's before ours. Where both have a name, it is listed once, and as ours if that
//! is known by then: Open MPI's own counters are off unless attached, and change when read.

use std::collections::HashMap;

use super::out::{self, put, put_string};
use super::{Outcome, Real, Tools};
use crate::mpi::abi::SUCCESS;
use crate::mpi::library::Library;
use crate::mpi::pvars::PREFIX;
use crate::mpi::pvars::codes::{Class, Error, Type};
use crate::mpi::pvars::info::{self, Info};
use crate::mpi::pvars::variables::{self, Source, Variable};

#[derive(Clone, Copy)]
pub enum Entry {
    Library(usize),
    Ours(&'static Variable),
}

#[derive(Default)]
pub struct Index {
    entries: Vec<Entry>,
    /// The index of each of the library's pvars, or of ours with the same name.
    of_library: Vec<i32>,
    /// The indices of the pvars whose names have our prefix, by the rest of the name.
    by_name: HashMap<Vec<u8>, i32>,
    variables_seen: usize,
}

impl Index {
    /// Takes in the pvars that are new on either side.
    pub fn update(&mut self, library: &Library) -> &Self {
        let new = variables::since(self.variables_seen);
        self.variables_seen += new.len();
        let mut doubles = Vec::new();
        for index in self.of_library.len()..info::count(library) {
            self.of_library.push(self.entries.len() as i32);
            let is_ours = |name: &[u8]| new.iter().any(|ours| ours.name.as_bytes() == name);
            match counter_name(library, index) {
                Some(name) if self.by_name.contains_key(&name) || is_ours(&name) => {
                    doubles.push((index, name));
                }
                name => self.push(name, Entry::Library(index)),
            }
        }
        for variable in new {
            if !self.by_name.contains_key(variable.name.as_bytes()) {
                self.push(Some(variable.name.as_bytes().to_vec()), Entry::Ours(variable));
            }
        }
        doubles.iter().for_each(|(index, name)| self.of_library[*index] = self.by_name[name]);
        self
    }

    fn push(&mut self, name: Option<Vec<u8>>, entry: Entry) {
        self.by_name.extend(name.map(|name| (name, self.entries.len() as i32)));
        self.entries.push(entry);
    }

    pub fn entry(&self, index: usize) -> Result<Entry, Error> {
        self.entries.get(index as u32 as usize).copied().ok_or(Error::Index)
    }

    pub fn of_library(&self, index: i32) -> Option<i32> {
        self.of_library.get(index as usize).copied()
    }

    pub fn ours(&self) -> impl Iterator<Item = i32> {
        let indexed = (0..).zip(&self.entries);
        indexed.filter_map(|(index, entry)| matches!(entry, Entry::Ours(_)).then_some(index))
    }
}

/// What follows our prefix in the name of one of the library's pvars.
fn counter_name(library: &Library, index: usize) -> Option<Vec<u8>> {
    Some(Info::at(library, index)?.name.strip_prefix(PREFIX)?.into())
}

pub unsafe fn get_num(tools: &mut Tools, [count]: [usize; 1], _: Real<1>) -> Outcome {
    let pvars = tools.index.update(tools.library).entries.len() as i32;
    // SAFETY: the caller has room for the result.
    unsafe { put(out::required(count)?, pvars) };
    Ok(SUCCESS)
}

pub unsafe fn get_index(
    tools: &mut Tools,
    [name, class, result]: [usize; 3],
    real: Real<3>,
) -> Outcome {
    // SAFETY: the caller passes a string, and has room for the result.
    let (text, result) = (unsafe { out::string(name) }?, out::required(result)?);
    let index = tools.index.update(tools.library);
    let known = text.strip_prefix(PREFIX.as_bytes()).and_then(|name| index.by_name.get(name));
    let found = match known.map(|&at| (at, index.entries[at as usize])) {
        Some((at, Entry::Ours(variable))) => {
            // Open MPI gives all of its counters the class `Size`, so its clients ask for that.
            let classes = [variable.class(), Class::Size].map(|class| tools.codes.class(class));
            classes.contains(&(class as i32)).then_some(at)
        }
        _ => {
            let mut own = 0i32;
            match real([name, class, &raw mut own as usize]) {
                SUCCESS => index.of_library(own),
                code => return Ok(code),
            }
        }
    };
    // SAFETY: as above.
    unsafe { put(result, found.ok_or(Error::Name)?) };
    Ok(SUCCESS)
}

pub unsafe fn get_info(tools: &mut Tools, mut arguments: [usize; 13], real: Real<13>) -> Outcome {
    let variable = match tools.index.update(tools.library).entry(arguments[0])? {
        Entry::Ours(variable) => variable,
        Entry::Library(index) => {
            arguments[0] = index;
            return Ok(real(arguments));
        }
    };
    let [_, name, name_len, verbosity, class, datatype, enumeration, rest @ ..] = arguments;
    let [description, description_len, bind, read_only, continuous, atomic] = rest;
    let is_text = matches!(variable.source, Source::Descriptor);
    let handle = tools.codes.datatype(if is_text { Type::Char } else { Type::UnsignedLongLong }).0;
    let writable = super::sessions::is_writable(variable);
    // SAFETY: each is null or has room for its result.
    unsafe {
        put_string(name, name_len, [PREFIX, &variable.name].concat().as_bytes());
        put_string(description, description_len, variable.description().as_bytes());
        put(verbosity, tools.codes.user_basic);
        put(class, tools.codes.class(variable.class()));
        if tools.library.abi.is_some_and(|abi| abi.wide_handles()) {
            put(datatype, handle);
        } else {
            put(datatype, handle as u32);
        }
        put(enumeration, 0usize);
        put(bind, tools.codes.no_object);
        put(read_only, i32::from(!writable));
        put(continuous, 0i32);
        put(atomic, i32::from(writable));
    }
    Ok(SUCCESS)
}
