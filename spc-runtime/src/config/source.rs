//! Where settings come from: the environment, and then files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use spc_layout::settings::{self, Entry, File};

pub struct Source<'a> {
    variable: &'a dyn Fn(&str) -> Option<OsString>,
    /// Each with its file. An earlier one wins.
    entries: Vec<(PathBuf, Entry)>,
    asked: Vec<String>,
    pub warnings: Vec<String>,
}

/// A setting as it was given, with the start of a sentence that says where.
struct Given {
    values: Vec<String>,
    place: String,
}

impl<'a> Source<'a> {
    pub fn new(variable: &'a dyn Fn(&str) -> Option<OsString>) -> Self {
        Self { variable, entries: Vec::new(), asked: Vec::new(), warnings: Vec::new() }
    }

    pub fn add_file(&mut self, path: &Path) {
        let File { entries, mistakes } = File::read(path);
        self.entries.extend(entries.into_iter().map(|entry| (path.to_owned(), entry)));
        self.warnings.extend(mistakes);
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        (self.variable)(name).filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
    }

    /// The first of `names` that is set, else the files' entry for the first of them.
    fn find(&mut self, names: &[&str]) -> Option<Given> {
        let key = settings::key_of(names[0]);
        self.asked.extend(key.clone());
        let from_variable = names.iter().find_map(|name| {
            let value = self.variable(name)?.to_string_lossy().into_owned();
            let values = value.split(',').map(str::to_owned).collect();
            Some(Given { values, place: format!("{name}={value:?}") })
        });
        from_variable.or_else(|| {
            let is_it =
                |entry: &Entry| Some(&entry.key) == key.as_ref() && !entry.values.is_empty();
            let (path, Entry { key, line, values }) = self.entries.iter().find(|e| is_it(&e.1))?;
            let place = format!("{}:{line}: {key} {:?}", path.display(), values.join(", "));
            Some(Given { values: values.clone(), place })
        })
    }

    /// A bad value gives a warning and `None`. A file's list is taken as values with commas between.
    pub fn get<T>(
        &mut self,
        names: &[&str],
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        self.list(names, |values| parse(values.join(",").trim()))
    }

    /// For a list whose items, in a file, may hold commas.
    pub fn list<T>(
        &mut self,
        names: &[&str],
        parse: impl Fn(&[String]) -> Result<T, String>,
    ) -> Option<T> {
        let Given { values, place } = self.find(names)?;
        let complain = |expected| format!("{place} is ignored: expected {expected}");
        parse(&values).map_err(|expected| self.warnings.push(complain(expected))).ok()
    }

    /// Absolute, since the program may change its directory.
    pub fn path(&mut self, name: &str) -> Option<PathBuf> {
        let text = self.get(&[name], |text| Ok(OsString::from(text)))?;
        let path = PathBuf::from(self.variable(name).unwrap_or(text));
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    /// All the warnings, with one for each key that nobody has asked for.
    pub fn finish(mut self) -> Vec<String> {
        for (path, Entry { key, line, .. }) in &self.entries {
            if !self.asked.contains(key) {
                let path = path.display();
                self.warnings.push(format!("{path}:{line}: {key:?} is ignored: no such setting"));
            }
        }
        self.warnings
    }
}
