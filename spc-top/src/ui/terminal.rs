//! Taking over the terminal, and giving it back however the dashboard ends.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use crossterm::event::{self, Event};
use crossterm::style::Print;
use crossterm::{cursor, execute, terminal};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{self, SetArg, SpecialCharacterIndices};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use signal_hook::SigId;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM};

/// Reports of buttons and the wheel only. Crossterm's own command also asks for every movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    /// Its destructor prints an error, and so panics, if the terminal has hung up.
    screen: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    ended: Arc<AtomicBool>,
    hung_up: bool,
    handlers: Vec<SigId>,
    mouse: bool,
}

impl Terminal {
    /// Whoever passes `until` also sees to the signals that end a process.
    pub fn take(mouse: bool, until: Option<Arc<AtomicBool>>) -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                leave();
                report(panic);
            }));
        });
        let signals: &[_] = if until.is_some() { &[] } else { &[SIGHUP, SIGINT, SIGQUIT, SIGTERM] };
        let ended = until.unwrap_or_default();
        let handlers = signals
            .iter()
            .map(|&signal| signal_hook::flag::register(signal, Arc::clone(&ended)))
            .collect::<io::Result<_>>()?;
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let screen = ManuallyDrop::new(ratatui::Terminal::new(backend)?);
        let terminal = Self { screen, ended, hung_up: false, handlers, mouse };
        enter(mouse)?;
        Ok(terminal)
    }

    /// Whether the caller, a signal or a hang-up has asked the dashboard to end.
    pub fn has_ended(&self) -> bool {
        self.hung_up || self.ended.load(Ordering::Relaxed)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        self.screen.draw(|frame| paint(frame.buffer_mut())).map(drop)
    }

    /// The events that arrive within the timeout.
    pub fn events(&mut self, timeout: Duration) -> io::Result<Vec<Event>> {
        // Crossterm spins for the last millisecond of a wait, which a rank on the same core would
        // feel. With no time at all, it does not even look.
        let look = || event::poll(Duration::from_micros(50));
        is_input(PollFlags::POLLIN, timeout);
        let (mut events, mut is_ready) = (Vec::new(), look());
        while let Ok(true) = is_ready {
            events.push(event::read()?);
            is_ready = look();
        }
        self.hung_up = is_input(PollFlags::empty(), Duration::ZERO);
        if self.hung_up { Ok(Vec::new()) } else { is_ready.map(|_| events) }
    }

    /// Ctrl-Z, which raw mode keeps from the kernel. Returns when the shell resumes the process.
    pub fn suspend(&mut self) -> io::Result<()> {
        leave();
        signal_hook::low_level::raise(SIGSTOP)?;
        enter(self.mouse)?;
        self.forget_contents()
    }

    /// Makes the next draw paint every cell, over whatever else wrote to the terminal.
    pub fn forget_contents(&mut self) -> io::Result<()> {
        let area = self.screen.size()?.into();
        self.screen.resize(area)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        leave();
        for &handler in &self.handlers {
            signal_hook::low_level::unregister(handler);
        }
    }
}

/// Whether the input comes into this state in time, or hangs up.
fn is_input(state: PollFlags, timeout: Duration) -> bool {
    let (stdin, timeout) = (io::stdin(), timeout.try_into().unwrap_or(PollTimeout::MAX));
    poll(&mut [PollFd::new(stdin.as_fd(), state)], timeout) == Ok(1)
}

fn enter(mouse: bool) -> io::Result<()> {
    TAKEN.store(true, Ordering::Relaxed);
    terminal::enable_raw_mode()?;
    // Crossterm reads on after input that is no whole event. That read must not wait.
    let mut modes = termios::tcgetattr(io::stdin())?;
    modes.control_chars[SpecialCharacterIndices::VMIN as usize] = 0;
    termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &modes)?;
    let mouse = Print(if mouse { MOUSE_ON } else { "" });
    execute!(io::stdout(), terminal::EnterAlternateScreen, mouse)
}

fn leave() {
    if TAKEN.swap(false, Ordering::Relaxed) {
        // These fail only if the terminal is gone, and then there is nothing to restore.
        let _ =
            execute!(io::stdout(), Print(MOUSE_OFF), terminal::LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
