//! What a mistaken command line was meant to be.

use std::ffi::OsString;
use std::path::Path;

use clap::Command;

use crate::launch::inspect;
use crate::source::SourceArgs;
use crate::text;

/// What is wrong with the first of the arguments. `is_refused` if they are no valid command line.
/// A word that is no command is otherwise the dashboard's source, which would wait for such a tag.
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

/// The end of the message for a program that `run` did not find.
pub fn of_program(word: &str) -> Option<String> {
    if Path::new(word).is_file() {
        (!word.contains('/')).then(|| format!("; for the file here, write ./{word}"))
    } else if word.contains(' ') {
        Some("; give the command without quotes, or after `sh -c`".into())
    } else {
        word.contains('=').then(|| "; put variables before `spc-top`, or after `env`".into())
    }
}

fn is_source(word: &str) -> bool {
    let jobs = || SourceArgs::named(word).open().and_then(|mut source| source.jobs());
    Path::new(word).exists() || jobs().is_ok_and(|jobs| !jobs.is_empty())
}
