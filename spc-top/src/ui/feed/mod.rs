//! Reads the source on a thread of its own, so that a slow reading never holds up a key.

mod live;
mod recent;
mod replay;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};

use super::reading::Reading;
use crate::source::Source;

/// What the user wants to see. Only the latest request matters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub job: Option<String>,
    /// Between readings of a live source.
    pub interval: Duration,
    pub paused: bool,
    /// The rates of call sites and histograms.
    pub details: bool,
    /// Starts the sampling, which then goes on.
    pub hotspots: bool,
    /// Of a recording.
    pub frame: usize,
}

pub enum Message {
    Reading(Reading),
    Warning(String),
}

trait Reader {
    /// Does the next piece of work. Returns what to show if that changed, and how long to wait
    /// for another request before the next piece.
    fn step(&mut self, source: &mut Source, request: &Request) -> (Option<Reading>, Duration);
}

/// The thread ends when this is dropped and its reading in progress is done.
pub struct Feed {
    requests: Sender<Request>,
    messages: Receiver<Message>,
    asked: Request,
}

impl Feed {
    pub fn start(mut source: Source, first: Request) -> Result<Self> {
        let (requests, inbox) = mpsc::channel();
        // Bounded, so that readings do not pile up while the terminal takes no output.
        let (outbox, messages) = mpsc::sync_channel(2);
        let mut request = first.clone();
        thread::Builder::new().name("feed".into()).spawn(move || {
            let mut reader: Box<dyn Reader> = match source.history() {
                Some(_) => Box::<replay::Replay>::default(),
                None => Box::<live::Live>::default(),
            };
            loop {
                let (reading, wait) = reader.step(&mut source, &request);
                let warnings = source.take_warnings().into_iter().map(Message::Warning);
                let mut news = reading.map(Message::Reading).into_iter().chain(warnings);
                if news.any(|message| outbox.send(message).is_err()) {
                    return;
                }
                match inbox.recv_timeout(wait) {
                    Ok(next) => request = inbox.try_iter().last().unwrap_or(next),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        })?;
        Ok(Self { requests, messages, asked: first })
    }

    /// Returns whether the request is a new one.
    pub fn ask(&mut self, request: Request) -> bool {
        if request == self.asked {
            return false;
        }
        self.asked = request.clone();
        self.requests.send(request).is_ok()
    }

    pub fn receive(&self, timeout: Duration) -> Result<Option<Message>> {
        match self.messages.recv_timeout(timeout) {
            Ok(message) => Ok(Some(message)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => bail!("the thread that reads the jobs failed"),
        }
    }
}
