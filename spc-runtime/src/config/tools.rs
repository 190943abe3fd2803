//! The settings that name counters and pvars.

use spc_layout::catalog;

use super::{Source, parse_switch};

const MAX_PVARS: usize = 64;
/// A name has to fit on a line of the descriptor.
const MAX_NAME_BYTES: usize = 100;

#[derive(Debug)]
pub struct Tools {
    /// The library's pvars to mirror.
    pub pvars: Vec<String>,
    pub dump: bool,
    /// The counters that `mpi_spc_attach` names, unless that is all of them.
    attached: Option<Vec<String>>,
}

impl Tools {
    pub(super) fn read(source: &mut Source) -> Self {
        let attached = source.get(&["OMPI_MCA_mpi_spc_attach"], |list| Ok(split(list)));
        let attached = attached.unwrap_or_default();
        let is_keyword = |name: &str| ["all", "none"].contains(&&*name.to_ascii_lowercase());
        let names = attached.iter().filter(|name| !is_keyword(name));
        source.warnings.extend(names.filter_map(|name| complain_if_unknown(name)));
        let is_list = !attached.is_empty() && !attached.iter().any(|name| is_keyword(name));
        Self {
            pvars: source.get(&["SPC_PVARS"], parse_pvars).unwrap_or_default(),
            dump: source.get(&["OMPI_MCA_mpi_spc_dump_enabled"], parse_switch).unwrap_or(false),
            attached: is_list.then_some(attached),
        }
    }

    pub fn is_attached(&self, counter: &str) -> bool {
        let is_it = |name: &String| name.eq_ignore_ascii_case(counter);
        self.attached.as_ref().is_none_or(|names| names.iter().any(is_it))
    }
}

/// The names of a list with commas, each once.
fn split(list: &str) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    let names = list.split(',').map(str::trim);
    names.filter(|name| !name.is_empty() && seen.insert(*name)).map(String::from).collect()
}

fn complain_if_unknown(name: &str) -> Option<String> {
    let wanted: String = name.to_ascii_uppercase().chars().take(MAX_NAME_BYTES).collect();
    let prefixed = format!("OMPI_SPC_{wanted}");
    let distance = |known: &String| {
        strsim::osa_distance(&wanted, known).min(strsim::osa_distance(&prefixed, known))
    };
    if catalog::names().any(|known| known == wanted) {
        return None;
    }
    let nearest = catalog::names().min_by_key(distance)?;
    Some(format!("mpi_spc_attach: there is no counter {name:?}; did you mean {nearest}?"))
}

/// One of Open MPI's counters may be named as its pvar is.
fn parse_pvars(list: &str) -> Result<Vec<String>, String> {
    let names = split(&list.replace("runtime_spc_", ""));
    let is_plain = |name: &String| {
        name.len() <= MAX_NAME_BYTES && name.bytes().all(|byte| byte.is_ascii_graphic())
    };
    if names.len() <= MAX_PVARS && names.iter().all(is_plain) {
        return Ok(names);
    }
    Err(format!(
        "up to {MAX_PVARS} names of up to {MAX_NAME_BYTES} characters, with commas between"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_gets_the_nearest() {
        for (typed, nearest) in [
            ("OMPI_SPC_SNED", "OMPI_SPC_SEND"),
            ("unexpected", "OMPI_SPC_UNEXPECTED"),
            ("OMPI_BYTES_SENT_USER", "OMPI_SPC_BYTES_SENT_USER"),
        ] {
            assert!(complain_if_unknown(typed).unwrap().ends_with(&format!("mean {nearest}?")));
        }
        assert_eq!(complain_if_unknown("ompi_spc_send"), None);
    }
}
