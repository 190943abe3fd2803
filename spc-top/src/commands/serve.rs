//! `spc-top serve`

use std::net::TcpListener;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::{output, serve};

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. A port alone is on 127.0.0.1, and port 0 is any that is free
    #[arg(long, value_name = "[HOST:]PORT", default_value = "127.0.0.1:9772")]
    listen: String,
    /// Give each rank its own series
    #[arg(long)]
    per_rank: bool,
    /// Serve the jobs of all users of this node, which takes root
    #[arg(long)]
    all_users: bool,
    #[arg(long, hide = true)]
    reader_of: Option<u32>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(uid) = args.reader_of {
        return serve::reader::run(uid, args.per_rank).map(|()| ExitCode::SUCCESS);
    }
    let collector = serve::Collector::new(args.all_users, args.per_rank)?;
    let listener = match args.listen.parse::<u16>() {
        Ok(port) => TcpListener::bind(("127.0.0.1", port)),
        Err(_) => TcpListener::bind(&args.listen),
    };
    let listener = listener.with_context(|| format!("cannot listen on {}", args.listen))?;
    output::note(format_args!("serving http://{}/metrics", listener.local_addr()?));
    serve::run(listener, collector).map(|()| ExitCode::SUCCESS)
}
