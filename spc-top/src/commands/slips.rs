//! A first word that is no command is the dashboard's source, which would wait for such a tag.
//! This tells when it was meant to be something else.

use std::ffi::OsString;
use std::path::Path;

use clap::Command;

use crate::launch::inspect;
use crate::source::SourceArgs;
use crate::text;

/// What is wrong with the first of the arguments. `is_refused` if they are no valid command line.
pub fn explain(cli: &Command, words: &[OsString], is_refused: bool) -> Option<String> {
    let word = words.first()?.to_str().filter(|word| !word.starts_with('-'))?;
    if word == "help" || cli.find_subcommand(word).is_some() {
        return None;
    }
    if is_refused && inspect::launcher(&words[..1]).is_some() {
        return Some(format!("to start a job, use `spc-top run -- {word} …`"));
    }
    let public = cli.get_subcommands().filter(|command| !command.is_hide_set());
    let names = public.map(Command::get_name).chain(["help"]);
    let nearest = text::nearest(&word.to_ascii_lowercase(), names, ToString::to_string);
    // `run1` is a tag.
    let advice = match nearest.filter(|_| word.bytes().all(|byte| byte.is_ascii_alphabetic())) {
        Some(meant) if is_refused => format!("did you mean `spc-top {meant}`?"),
        Some(meant) => format!(
            "did you mean `spc-top {meant}`?\nTo wait for a job with that tag, use `spc-top -- {word}`."
        ),
        None if is_refused && !words.get(1)?.to_string_lossy().starts_with('-') => {
            "`spc-top --help` lists the commands".into()
        }
        None => return None,
    };
    (!is_source(word)).then(|| format!("{} is no command, file or tag; {advice}", text::safe(word)))
}

fn is_source(word: &str) -> bool {
    let jobs = || SourceArgs::named(word).open().and_then(|mut source| source.jobs());
    Path::new(word).exists() || jobs().is_ok_and(|jobs| !jobs.is_empty())
}
