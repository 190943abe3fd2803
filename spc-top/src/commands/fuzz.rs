//! `spc-top fuzz`, in a build that `tests/test_guided.py` has linked with libFuzzer.
//!
//! An input is dressed up as what a reader expects, with valid checksums where those would stop
//! every change at the door. Refusing it is fine. A panic, a hang or a large allocation is not.

use std::ffi::{CString, c_char, c_int};
use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use clap::Parser;
use spc_layout::snapshot::Identity;
use spc_layout::{results, settings, trace};

use crate::serve::connection::Connection;
use crate::source::remote::{Cluster, wire};
use crate::store::StreamReader;

/// Between the records of a recording, and between a rank's descriptor and its data.
const SEPARATOR: &[u8] = b"\xfe-next-\xfe";

#[derive(clap::Args)]
pub struct Args {
    form: Form,
    /// Where each input is put
    path: PathBuf,
    /// An input's first byte chooses one of these, which then reads the rest
    #[arg(long)]
    command: Vec<String>,
    #[arg(last = true)]
    libfuzzer: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Plain,
    Results,
    Recording,
    Trace,
    Wire,
    Settings,
    Hosts,
    Http,
}

static ARGS: OnceLock<Args> = OnceLock::new();

#[allow(unsafe_code)]
pub fn run(args: Args) -> Result<ExitCode> {
    type Callback = unsafe extern "C" fn(*const u8, usize) -> c_int;
    unsafe extern "C" {
        fn LLVMFuzzerRunDriver(argc: &mut c_int, argv: &mut *mut *mut c_char, f: Callback)
        -> c_int;
    }
    unsafe extern "C" fn callback(data: *const u8, len: usize) -> c_int {
        // SAFETY: libFuzzer passes an allocation of this length, which outlasts the call.
        let input = unsafe { std::slice::from_raw_parts(data, len) };
        if let (Some(args), Some((&choice, input))) = (ARGS.get(), input.split_first())
            && let Err(error) = feed(args, choice, input)
        {
            crate::output::note(format_args!("refused: {error:#}"));
        }
        0
    }
    std::panic::set_hook(Box::new(|panic| {
        _ = fs::write("panic", format!("{panic}\n{}", std::backtrace::Backtrace::capture()));
        std::process::abort()
    }));
    let words =
        ["spc-top"].into_iter().chain(ARGS.get_or_init(|| args).libfuzzer.iter().map(|it| &**it));
    let mut words =
        words.map(|word| Ok(CString::new(word)?.into_raw())).collect::<Result<Vec<_>>>()?;
    // SAFETY: they are that many C strings, which are never freed.
    let code =
        unsafe { LLVMFuzzerRunDriver(&mut (words.len() as _), &mut words.as_mut_ptr(), callback) };
    Ok(ExitCode::from(code as u8))
}

fn feed(Args { form, path, command, .. }: &Args, choice: u8, input: &[u8]) -> Result<()> {
    match form {
        Form::Plain => fs::write(path, input)?,
        Form::Recording => fs::write(path, recording(input)?)?,
        Form::Trace => {
            let padding = vec![0; trace::EMPTY_BYTES.saturating_sub(input.len())];
            fs::write(path, [input, &padding].concat())?;
        }
        Form::Results => {
            _ = fs::remove_dir_all(path);
            for rank in parts(input).chunks_exact(2) {
                let words = rank[1].as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
                let (xml, data) = (str::from_utf8(rank[0])?, words.collect::<Vec<_>>());
                results::append(path, &Identity::default(), xml, &data)?;
            }
        }
        Form::Wire if input.starts_with(b"@") => receive(input)?,
        Form::Wire => receive(&wire::encode("n1", wire::Kind::Data, &recording(input)?))?,
        Form::Settings => _ = settings::File::parse(path, str::from_utf8(input)?),
        Form::Hosts => {
            fs::write(path, input)?;
            Cluster::over_ssh(&path.to_string_lossy())?;
        }
        Form::Http => {
            let (mut client, server) = UnixStream::pair()?;
            server.set_nonblocking(true)?;
            let mut connection = Connection::new(server);
            for piece in input.chunks(1 + 64 * usize::from(choice)) {
                client.write_all(piece)?;
                if !connection.advance() || !connection.is_reading() {
                    break;
                }
            }
        }
    }
    let Some(line) = command.get(usize::from(choice) % command.len().max(1)) else { return Ok(()) };
    super::Cli::parse_from(["spc-top"].into_iter().chain(line.split(' '))).run().map(drop)
}

fn parts(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(at) = input.windows(SEPARATOR.len()).position(|found| found == SEPARATOR) {
        parts.push(&input[..at]);
        input = &input[at + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// Each part is a record's kind and flag, its time, and its unpacked body.
fn recording(input: &[u8]) -> Result<Vec<u8>> {
    let mut out = b"\x89SPCREC\n\x01\0\0\0".to_vec();
    for part in parts(input) {
        let (front, plain) = part.split_at_checked(12).context("a record is too short")?;
        let mut body = zstd::bulk::compress(plain, -7)?;
        let lengths = [body.len(), plain.len()].map(|len| (len as u32).to_le_bytes()).concat();
        body.resize(body.len().max(plain.len() / 64), 0);
        let checksum = |bytes| crc32fast::hash(bytes).to_le_bytes();
        let header = [&front[..4], &lengths, &front[4..], &checksum(&body)].concat();
        out.extend([&header[..], &checksum(&header), &body].concat());
    }
    Ok(out)
}

fn receive(lines: &[u8]) -> Result<()> {
    let mut reader = StreamReader::default();
    for (_, _, content) in lines.split_inclusive(|&byte| byte == b'\n').filter_map(wire::decode) {
        reader.push(&content)?;
    }
    Ok(())
}
