//! Points another object's references to a function at one of ours.
//!
//! Unlike an export, this costs nothing in a process that doesn't ask for it, and it tells whether a
//! function can be hooked at all: a call that was bound when the object was linked has no reference.

use std::collections::HashMap;

use super::elf;
use super::loader::Object;

/// The places where some objects refer to symbols, by name.
pub struct References<'a>(HashMap<&'a [u8], Vec<(&'a Object, usize)>>);

impl<'a> References<'a> {
    /// Those to the names that start with one of `prefixes`.
    pub fn of(objects: &'a [Object], prefixes: &[&str]) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        for object in objects {
            for reference in elf::all_references(object) {
                let name = reference.name().to_bytes();
                if prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes())) {
                    places.entry(name).or_default().push((object, reference.place));
                }
            }
        }
        Self(places)
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.0.contains_key(name)
    }

    /// Returns whether there were references, and all of them now lead to `hook`.
    ///
    /// # Safety
    /// `hook` must do for every caller what the function does.
    pub unsafe fn redirect(&self, name: &[u8], hook: *const ()) -> bool {
        let write =
            |&(object, place): &(&Object, usize)| elf::write_words(object, &[place], hook as usize);
        self.0.get(name).is_some_and(|places| places.iter().all(write))
    }
}
