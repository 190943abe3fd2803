//! `spc-top [SOURCE]`

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use nix::unistd::geteuid;

use super::values;
use crate::export::text::{self, Length};
use crate::source::SourceArgs;
use crate::{output, ui};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Time between refreshes
    #[arg(long, default_value = "1s", value_parser = values::interval)]
    interval: Duration,
    /// The pane to start with
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pane: ui::Tab,
    /// Draw without Unicode [default: unless the locale is UTF-8]
    #[arg(long)]
    ascii: bool,
    /// Leave the mouse to the terminal
    #[arg(long)]
    no_mouse: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut source = args.source.open()?;
    if ui::has_terminal() {
        let options = ui::Options {
            interval: args.interval,
            tab: args.pane,
            ascii: args.ascii,
            mouse: !args.no_mouse,
            play: Path::new(source.name()).is_file(),
            until: None,
            viewer_uid: source.is_live().then(|| geteuid().as_raw()),
        };
        ui::run(source, options)?;
    } else {
        let jobs = source.reported()?;
        output::warn(source.take_warnings());
        output::write(None, |out| text::write(&jobs, Length::Screen, out))?;
    }
    Ok(ExitCode::SUCCESS)
}
