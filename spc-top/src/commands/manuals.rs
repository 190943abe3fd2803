//! `spc-top manuals`, which `scripts/install` runs.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// A prefix's `share` directory, for the man pages and the shells' completions
    share: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let directory = |name: &str| {
        let path = args.share.join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        anyhow::Ok(path)
    };
    // Completions would offer the hidden commands too.
    let all = super::Cli::command();
    let mut public = clap::Command::new("spc-top")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
        .disable_help_subcommand(true);
    clap_mangen::generate_to(public.clone(), directory("man/man1")?)?;
    for (shell, place, name) in [
        (Shell::Bash, "bash-completion/completions", "spc-top"),
        (Shell::Zsh, "zsh/site-functions", "_spc-top"),
        (Shell::Fish, "fish/vendor_completions.d", "spc-top.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut public, "spc-top", &mut script);
        fs::write(directory(place)?.join(name), script)?;
    }
    Ok(ExitCode::SUCCESS)
}
