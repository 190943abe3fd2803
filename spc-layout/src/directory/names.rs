//! File names. They help people and scripts to find a rank; its identity is in the contents.

use crate::snapshot::Identity;

const PREFIX: &str = "spc_data.";

/// With a host name and a rank, a tag this long still fits the 127 bytes that Open MPI's example
/// reader allows for a path.
pub const MAX_TAG_BYTES: usize = 64;

/// Makes a valid tag of any text: characters other than ASCII letters, digits and `_ - + . @ = , :`
/// become `_`, and it ends after [`MAX_TAG_BYTES`].
pub fn clean_tag(text: &str) -> String {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-+.@=,:".contains(c);
    text.chars().map(|c| if allowed(c) { c } else { '_' }).take(MAX_TAG_BYTES).collect()
}

/// This node's name up to its first dot.
pub fn host() -> String {
    let name = nix::unistd::gethostname().unwrap_or_default();
    clean_tag(name.to_string_lossy().split('.').next().unwrap_or_default())
}

pub fn descriptor(identity: &Identity) -> String {
    format!("{PREFIX}{}.{}.{}.xml", identity.host, identity.tag, identity.rank)
}

/// For a descriptor that cannot have, or has lost, the plain name.
pub(crate) fn suffixed(descriptor: &str, instance: u64) -> String {
    format!("{}.x{instance:016x}.xml", descriptor.trim_end_matches(".xml"))
}

pub fn data(instance: u64) -> String {
    format!("{PREFIX}{instance:016x}.bin")
}

/// A descriptor while it is being written.
pub(crate) fn draft(instance: u64) -> String {
    format!("{PREFIX}{instance:016x}.tmp")
}

/// Any of a rank's files.
pub fn is_live_file(name: &str) -> bool {
    name.starts_with(PREFIX)
}

pub(crate) fn is_descriptor(name: &str) -> bool {
    is_live_file(name) && name.ends_with(".xml")
}

/// The instance that a data file or a draft belongs to.
pub(crate) fn instance_of(name: &str) -> Option<u64> {
    let (instance, extension) = name.strip_prefix(PREFIX)?.split_once('.')?;
    let ours = instance.len() == 16 && matches!(extension, "bin" | "tmp");
    u64::from_str_radix(instance, 16).ok().filter(|_| ours)
}

/// The host, tag and rank in a descriptor's name, which is all that Open MPI says of them.
pub(crate) fn parse_descriptor(name: &str) -> Option<(&str, &str, u32)> {
    let (host, rest) = name.strip_prefix(PREFIX)?.strip_suffix(".xml")?.split_once('.')?;
    let rest =
        rest.rsplit_once(".x").filter(|(_, id)| id.len() == 16).map_or(rest, |(rest, _)| rest);
    let (tag, rank) = rest.rsplit_once('.')?;
    Some((host, tag, rank.parse().ok()?))
}
