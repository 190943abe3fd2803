//! One client: one request, one response. Nothing here waits.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

const MOST_REQUEST_BYTES: usize = 16 << 10;
const MOST_HEADERS: usize = 64;
const LIFETIME: Duration = Duration::from_secs(30);
const METRICS_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub type Body = Arc<Vec<u8>>;

pub struct Connection<Stream = TcpStream> {
    pub stream: Stream,
    pub stage: Stage,
    opened_at: Instant,
    wants_body: bool,
}

pub enum Stage {
    Reading(Vec<u8>),
    /// For a scrape to begin.
    Queued,
    /// For the scrape that has begun.
    Scraping,
    Writing {
        head: Vec<u8>,
        body: Body,
        written: usize,
    },
}

impl<Stream: Read + Write> Connection<Stream> {
    /// The stream must not block.
    pub fn new(stream: Stream) -> Self {
        let stage = Stage::Reading(Vec::new());
        Self { stream, stage, opened_at: Instant::now(), wants_body: true }
    }

    pub fn is_reading(&self) -> bool {
        matches!(self.stage, Stage::Reading(_))
    }

    /// Goes as far as the client lets it, and says whether there is more to do.
    pub fn advance(&mut self) -> bool {
        let is_open = match self.try_advance() {
            Ok(is_open) => is_open,
            Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        };
        is_open && self.opened_at.elapsed() < LIFETIME
    }

    fn try_advance(&mut self) -> io::Result<bool> {
        while let Stage::Reading(request) = &mut self.stage {
            let mut buffer = [0; 4096];
            let count = self.stream.read(&mut buffer)?;
            if count == 0 {
                return Ok(false);
            }
            request.extend(&buffer[..count]);
            let Some((route, wants_body)) = route(request) else { continue };
            self.wants_body = wants_body;
            match route {
                Route::Metrics => self.stage = Stage::Queued,
                Route::Other(status) => {
                    let body = format!("{status}\nspc's metrics are at /metrics\n");
                    self.respond(status, "text/plain", Arc::new(body.into()));
                }
            }
        }
        let Stage::Writing { head, body, written } = &mut self.stage else { return Ok(true) };
        while *written < head.len() + body.len() {
            let rest = written.checked_sub(head.len());
            *written +=
                self.stream.write(rest.map_or_else(|| &head[*written..], |at| &body[at..]))?;
        }
        Ok(false)
    }

    pub fn respond_with_metrics(&mut self, body: Body) {
        self.respond("200 OK", METRICS_TYPE, body);
    }

    fn respond(&mut self, status: &str, content_type: &str, body: Body) {
        let head = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n\
             Allow: GET, HEAD\r\nConnection: close\r\n\r\n",
            body.len()
        );
        let body = if self.wants_body { body } else { Body::default() };
        self.stage = Stage::Writing { head: head.into(), body, written: 0 };
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Route {
    Metrics,
    Other(&'static str),
}

/// What a request asks for and whether it wants the body, or `None` until it is whole.
fn route(bytes: &[u8]) -> Option<(Route, bool)> {
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let status = match request.parse(bytes) {
        Ok(httparse::Status::Partial) if bytes.len() < MOST_REQUEST_BYTES => return None,
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            "431 Request Header Fields Too Large"
        }
        Err(_) => "400 Bad Request",
        Ok(_) => match (request.method?, request.path?.split('?').next()?) {
            (method @ ("GET" | "HEAD"), "/metrics") => {
                return Some((Route::Metrics, method == "GET"));
            }
            ("GET" | "HEAD", "/") => "200 OK",
            ("GET" | "HEAD", _) => "404 Not Found",
            _ => "405 Method Not Allowed",
        },
    };
    Some((Route::Other(status), request.method != Some("HEAD")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_find_their_answer() {
        let status = |request: &str| match route(request.as_bytes())? {
            (Route::Metrics, _) => Some("metrics"),
            (Route::Other(status), _) => Some(&status[..3]),
        };
        assert_eq!(status("GET /metrics?x=1 HTTP/1.1\r\nHost: a\r\n\r\n"), Some("metrics"));
        assert_eq!(status("GET /metrics HTTP/1.1\r\nHost: a\r\n"), None);
        assert_eq!(status("GET /other HTTP/1.0\n\n"), Some("404"));
        assert_eq!(status("POST /metrics HTTP/1.1\r\n\r\n"), Some("405"));
        assert_eq!(status("\x16\x03\x01"), Some("400"));
        assert_eq!(status(&format!("GET /{}", "a".repeat(MOST_REQUEST_BYTES))), Some("431"));
        assert_eq!(route(b"HEAD /metrics HTTP/1.1\r\n\r\n"), Some((Route::Metrics, false)));
    }
}
