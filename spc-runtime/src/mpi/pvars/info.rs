//! What the MPI library says of its own pvars.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};

use super::codes::{Class, Codes};
use crate::mpi::args::Handle;
use crate::mpi::library::{Library, ask};

pub struct Info {
    pub index: usize,
    pub name: String,
    pub datatype: Handle,
    pub bind: i32,
    pub continuous: bool,
}

pub fn count(library: &Library) -> usize {
    let mut count = 0i32;
    ask!(library, T_pvar_get_num(&raw mut count));
    count.max(0) as usize
}

impl Info {
    /// `None` for a pvar that is gone, as those of unused components are.
    pub fn at(library: &Library, index: usize) -> Option<Self> {
        let (mut name, mut datatype, mut enumeration) = ([0u8; 256], 0usize, 0usize);
        let mut numbers = [name.len() as i32, 0, 0, 0, 0, 0, 0, 0];
        let [name_len, verbosity, class, description_len, bind, read_only, continuous, atomic] =
            numbers.each_mut().map(std::ptr::from_mut);
        let (types, description) = ((&raw mut datatype, &raw mut enumeration), 0);
        #[rustfmt::skip]
        let known = ask!(library, T_pvar_get_info(
            index, name.as_mut_ptr(), name_len, verbosity, class, types.0, types.1, description,
            description_len, bind, read_only, continuous, atomic
        ));
        let [.., bind, _, continuous, _] = numbers;
        let name = CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned();
        let (datatype, continuous) = (Handle(datatype), continuous != 0);
        known.then_some(Self { index, name, datatype, bind, continuous })
    }

    /// Lookup needs the class, so each is tried.
    pub fn find(library: &Library, codes: &Codes, name: &str) -> Option<(Class, Self)> {
        let (name, mut index) = (CString::new(name).ok()?, 0i32);
        let class = Class::ALL.iter().copied().find(|&class| {
            ask!(library, T_pvar_get_index(name.as_ptr(), codes.class(class), &raw mut index))
        })?;
        Some((class, Self::at(library, index as usize)?))
    }

    pub fn nearest(library: &Library, name: &str) -> Option<Self> {
        let all = (0..count(library)).filter_map(|index| Self::at(library, index));
        all.min_by_key(|info| strsim::osa_distance(name, &info.name))
    }
}
