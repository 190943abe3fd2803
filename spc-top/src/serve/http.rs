//! Serves many clients from one thread. When there are too many, or they hold too much memory, the
//! oldest is dropped: a slow client can then never keep a scraper out.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::connection::{Connection, Stage};

const MOST_CONNECTIONS: usize = 256;
/// Of the pages that are being sent, apart from the newest.
const MOST_HELD_BYTES: usize = 64 << 20;
/// After each scrape, so that no client can take a core from the node's jobs.
const REST: Duration = Duration::from_millis(250);

/// A request is answered by a scrape that began after it came. Those that wait together share one.
pub fn serve(
    listener: TcpListener,
    mut scrape: impl FnMut() -> Vec<u8> + Send + 'static,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    // A byte one way asks for a scrape, and a byte back says that its page is in the channel.
    let (mut bell, mut far_bell) = UnixStream::pair()?;
    let (sender, pages) = mpsc::channel();
    thread::spawn(move || {
        while far_bell.read_exact(&mut [0]).is_ok()
            && sender.send(Arc::new(scrape())).is_ok()
            && far_bell.write_all(&[0]).is_ok()
        {
            thread::sleep(REST);
        }
    });

    let mut connections = VecDeque::new();
    let mut is_scraping = false;
    loop {
        if wait(&listener, &bell, &connections)? {
            bell.read_exact(&mut [0]).map_err(|_| io::Error::other("the collector has failed"))?;
            let page = pages.recv().map_err(io::Error::other)?;
            make_room(&mut connections);
            for connection in &mut connections {
                if matches!(connection.stage, Stage::Scraping) {
                    connection.respond_with_metrics(page.clone());
                }
            }
            is_scraping = false;
        }
        if let Ok(connection) = accept(&listener) {
            if connections.len() == MOST_CONNECTIONS {
                let idle = connections.iter().position(Connection::is_reading);
                connections.remove(idle.unwrap_or(0));
            }
            connections.push_back(connection);
        }
        connections.retain_mut(Connection::advance);
        if !is_scraping {
            for connection in connections.iter_mut().filter(|it| matches!(it.stage, Stage::Queued))
            {
                (connection.stage, is_scraping) = (Stage::Scraping, true);
            }
            if is_scraping {
                bell.write_all(&[0])?;
            }
        }
    }
}

fn accept(listener: &TcpListener) -> io::Result<Connection> {
    let (stream, _) = listener.accept()?;
    stream.set_nonblocking(true)?;
    stream.set_nodelay(true)?;
    Ok(Connection::new(stream))
}

/// Waits until there may be something to do, and says whether the bell rang.
fn wait(
    listener: &TcpListener,
    bell: &UnixStream,
    connections: &VecDeque<Connection>,
) -> io::Result<bool> {
    let clients = connections.iter().filter_map(|connection| match connection.stage {
        Stage::Reading(_) => Some((connection.stream.as_fd(), PollFlags::POLLIN)),
        Stage::Writing { .. } => Some((connection.stream.as_fd(), PollFlags::POLLOUT)),
        Stage::Queued | Stage::Scraping => None,
    });
    let own = [bell.as_fd(), listener.as_fd()].map(|fd| (fd, PollFlags::POLLIN));
    let mut fds: Vec<_> =
        own.into_iter().chain(clients).map(|(fd, flags)| PollFd::new(fd, flags)).collect();
    // Connections also end by their age.
    let timeout = if connections.is_empty() { PollTimeout::NONE } else { 1000u16.into() };
    match poll(&mut fds, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(fds[0].any() == Some(true)),
        Err(error) => Err(error.into()),
    }
}

/// Drops the clients that are still reading the oldest pages.
fn make_room(connections: &mut VecDeque<Connection>) {
    let (mut pages, mut held_bytes) = (HashSet::new(), 0);
    for index in (0..connections.len()).rev() {
        let Stage::Writing { body, .. } = &connections[index].stage else { continue };
        if pages.insert(Arc::as_ptr(body)) {
            held_bytes += body.len();
        }
        if held_bytes > MOST_HELD_BYTES {
            connections.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn clients_that_do_not_read_lose_their_pages_and_hold_nobody_up() {
        const PAGE_BYTES: usize = MOST_HELD_BYTES * 3 / 4;
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        thread::spawn(|| serve(listener, || vec![0; PAGE_BYTES]));
        let mut clients = [(); 4].map(|()| {
            let mut client = TcpStream::connect(address).unwrap();
            client.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
            client.read_exact(&mut [0]).unwrap();
            client
        });
        let is_whole = clients.each_mut().map(|client| {
            io::copy(client, &mut io::sink()).is_ok_and(|bytes| bytes as usize > PAGE_BYTES)
        });
        assert_eq!(is_whole, [false, false, true, true]);
    }
}
