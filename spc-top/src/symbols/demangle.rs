//! Function names as their authors wrote them.

use cpp_demangle::{DemangleOptions, Symbol};

/// C++ names lose their parameters, which the line number makes needless. `is_fortran` is known
/// only from debug information; without it a trailing underscore may be part of the name.
pub fn demangle(name: &str, is_fortran: bool) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(name)
        && (name.starts_with("_R") || name.contains("17h"))
    {
        return format!("{rust:#}");
    }
    // The compiler's copies of a function: `.cold`, `.part.0`, `._omp_fn.1`.
    let name = name.split_once('.').map_or(name, |(original, _)| original);
    cpp(name).or_else(|| fortran(name, is_fortran)).unwrap_or_else(|| name.to_owned())
}

fn cpp(name: &str) -> Option<String> {
    // Without the prefix, `f` and `i` would be taken for the types float and int.
    let symbol = Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    symbol.demangle(&DemangleOptions::new().no_params().no_return_type()).ok()
}

fn fortran(name: &str, is_fortran: bool) -> Option<String> {
    let gnu = || name.strip_prefix("__")?.split_once("_MOD_");
    let intel = || name.strip_suffix('_')?.split_once("_mp_");
    let flang = || name.strip_prefix("_QM")?.split_once('P');
    match gnu().or_else(intel).or_else(flang) {
        Some((module, procedure)) => Some(format!("{module}::{procedure}")),
        None => {
            name.strip_suffix('_').filter(|bare| is_fortran && !bare.ends_with('_')).map(Into::into)
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_of_each_language() {
        for (mangled, is_fortran, plain) in [
            ("exchange", false, "exchange"),
            ("f", false, "f"),
            ("flush_", false, "flush_"),
            ("solve._omp_fn.0", false, "solve"),
            (
                "_ZN9LAMMPS_NS9CommBrick12forward_commEi",
                false,
                "LAMMPS_NS::CommBrick::forward_comm",
            ),
            ("_Z4haloIdEvPT_.cold", false, "halo<double>"),
            ("_ZN4ring4main17h0123456789abcdefE", false, "ring::main"),
            ("_RNvCs1234_4ring4main", false, "ring::main"),
            ("__grid_MOD_swap_halo", false, "grid::swap_halo"),
            ("grid_mp_swap_", false, "grid::swap"),
            ("_QMgridPswap", false, "grid::swap"),
            ("swap_", true, "swap"),
            ("MAIN__", true, "MAIN__"),
        ] {
            assert_eq!(super::demangle(mangled, is_fortran), plain);
        }
    }
}
