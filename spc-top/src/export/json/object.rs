//! Writes JSON objects field by field, so that a value that is absent leaves no trace.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::seconds;

pub struct Object<'a> {
    bytes: &'a mut Vec<u8>,
    is_empty: bool,
}

/// Writes the object that `fill` describes.
pub fn write(out: &mut dyn Write, fill: impl FnOnce(&mut Object)) -> io::Result<()> {
    let mut bytes = Vec::new();
    append(&mut bytes, fill);
    out.write_all(&bytes)
}

fn append(bytes: &mut Vec<u8>, fill: impl FnOnce(&mut Object)) {
    bytes.push(b'{');
    fill(&mut Object { bytes, is_empty: true });
    bytes.push(b'}');
}

impl Object<'_> {
    pub fn put(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.key(key);
        self.value(value);
        self
    }

    pub fn known(&mut self, key: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.put(key, value),
            None => self,
        }
    }

    /// Empty text is unknown.
    pub fn text(&mut self, key: &str, text: &str) -> &mut Self {
        self.known(key, Some(text).filter(|text| !text.is_empty()))
    }

    pub fn seconds(&mut self, key: &str, ns: impl Into<Option<u64>>) -> &mut Self {
        self.known(key, ns.into().map(seconds))
    }

    pub fn object(&mut self, key: &str, fill: impl FnOnce(&mut Object)) -> &mut Self {
        self.key(key);
        append(self.bytes, fill);
        self
    }

    /// An object if there is something to describe.
    pub fn known_object<T>(
        &mut self,
        key: &str,
        item: Option<T>,
        fill: impl FnOnce(&mut Object, T),
    ) -> &mut Self {
        match item {
            Some(item) => self.object(key, |object| fill(object, item)),
            None => self,
        }
    }

    /// An array with an object for each item.
    pub fn array<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Object, T),
    ) -> &mut Self {
        self.key(key);
        self.bytes.push(b'[');
        for (index, item) in items.into_iter().enumerate() {
            self.bytes.extend((index > 0).then_some(b','));
            append(self.bytes, |object| fill(object, item));
        }
        self.bytes.push(b']');
        self
    }

    fn key(&mut self, key: &str) {
        if !std::mem::take(&mut self.is_empty) {
            self.bytes.push(b',');
        }
        self.value(key);
        self.bytes.push(b':');
    }

    fn value(&mut self, value: impl Serialize) {
        serde_json::to_writer(&mut *self.bytes, &value).expect("plain values fit in memory");
    }
}
