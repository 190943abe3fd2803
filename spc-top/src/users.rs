//! The names of users.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use nix::unistd::{Uid, User};

/// The number, if it has none. Each is looked up once, since a cluster's name service is remote.
pub fn name(uid: u32) -> String {
    static KNOWN: Mutex<BTreeMap<u32, String>> = Mutex::new(BTreeMap::new());
    let look_up = || {
        let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
        user.map_or(uid.to_string(), |user| user.name)
    };
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(uid).or_insert_with(look_up).clone()
}
