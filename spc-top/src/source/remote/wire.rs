//! What passes between a viewer and the agents on other nodes.
//!
//! The viewer sends single bytes. An agent answers in short lines that carry its node's name,
//! because `srun` joins the output of all its tasks line by line, and because a login script may
//! print anything before ours:
//!
//! ```text
//! @spc <node> <kind byte><content with line ends escaped>\n
//! ```

use std::time::Duration;

/// Asks for a frame.
pub const READ: u8 = b'r';
/// Asks for a frame, and to sample hotspots from now on.
pub const SAMPLE: u8 = b's';
/// Asks to remove the files of dead ranks, and then for a frame.
pub const REMOVE: u8 = b'x';
/// Asks for a sign of life, and is one.
pub const PING: u8 = b'.';

pub const PING_INTERVAL: Duration = Duration::from_secs(2);
/// An agent that hears nothing for this long takes its viewer for gone.
pub const AGENT_PATIENCE: Duration = Duration::from_secs(60);
/// Slurm splits longer lines.
pub const MAX_LINE_BYTES: usize = 1000;

const PREFIX: &[u8] = b"@spc ";
const ESCAPE: u8 = 0xf5;
const ESCAPED: [u8; 4] = [b'\n', b'\r', 0, ESCAPE];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Alive,
    /// The next bytes of the node's recording.
    Data,
    Warning,
}

pub fn encode(node: &str, kind: Kind, content: &[u8]) -> Vec<u8> {
    let head = [PREFIX, node.as_bytes(), b" ", &[b'0' + kind as u8]].concat();
    let mut out = head.clone();
    let mut line_start = 0;
    for &byte in content {
        if out.len() - line_start + 3 > MAX_LINE_BYTES {
            out.push(b'\n');
            line_start = out.len();
            out.extend(&head);
        }
        if ESCAPED.contains(&byte) {
            out.extend([ESCAPE, byte ^ 0x40]);
        } else {
            out.push(byte);
        }
    }
    out.push(b'\n');
    out
}

/// `None` for a line that is not an agent's.
pub fn decode(line: &[u8]) -> Option<(&str, Kind, Vec<u8>)> {
    let line = line.strip_suffix(b"\n")?.strip_prefix(PREFIX)?;
    let (node, rest) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
    let kinds = [Kind::Alive, Kind::Data, Kind::Warning];
    let kind = *kinds.get(usize::from(rest.get(1)?.wrapping_sub(b'0')))?;
    let mut bytes = rest[2..].iter();
    let mut content = Vec::with_capacity(rest.len());
    while let Some(&byte) = bytes.next() {
        content.push(if byte == ESCAPE { bytes.next()? ^ 0x40 } else { byte });
    }
    Some((str::from_utf8(node).ok()?, kind, content))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_pass_in_short_lines() {
        let content: Vec<u8> = (0..=255).cycle().take(5000).chain([b'\n'; 999]).collect();
        let mut received = Vec::new();
        for line in encode("n1", Kind::Data, &content).split_inclusive(|&byte| byte == b'\n') {
            assert!(line.len() <= MAX_LINE_BYTES);
            let (node, kind, bytes) = decode(line).unwrap();
            assert_eq!((node, kind), ("n1", Kind::Data));
            received.extend(bytes);
        }
        assert_eq!(received, content);
        assert_eq!(decode(b"Welcome to the cluster\n"), None);
    }
}
