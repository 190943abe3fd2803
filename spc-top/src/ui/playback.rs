//! The position and speed of a replay.

use std::time::Duration;

const SPEEDS: [f64; 11] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 256.0, 1024.0];
const NORMAL_SPEED: usize = 2;

pub struct Playback {
    /// Of each frame, since the first. Never empty, and never falling.
    offsets_ns: Vec<u64>,
    first_unix_ns: u64,
    frame: usize,
    /// Runs on between frames.
    clock_ns: u64,
    speed: usize,
    pub playing: bool,
}

impl Playback {
    /// Plays from the first frame, or else rests on the last.
    pub fn new(times_unix_ns: &[u64], playing: bool) -> Self {
        let first_unix_ns = times_unix_ns[0];
        let offsets = times_unix_ns.iter().scan(0, |latest, time| {
            *latest = time.saturating_sub(first_unix_ns).max(*latest);
            Some(*latest)
        });
        let offsets_ns = offsets.collect();
        let mut playback =
            Self { offsets_ns, first_unix_ns, frame: 0, clock_ns: 0, speed: NORMAL_SPEED, playing };
        if !playing {
            playback.step(isize::MAX);
        }
        playback
    }

    pub fn frame(&self) -> usize {
        self.frame
    }

    pub fn frames(&self) -> usize {
        self.offsets_ns.len()
    }

    pub fn offset_ns(&self) -> u64 {
        self.offsets_ns[self.frame]
    }

    pub fn length_ns(&self) -> u64 {
        self.offsets_ns[self.frames() - 1]
    }

    pub fn speed(&self) -> f64 {
        SPEEDS[self.speed]
    }

    pub fn advance(&mut self, real_time: Duration) {
        if self.playing {
            self.seek(
                self.clock_ns.saturating_add(real_time.mul_f64(self.speed()).as_nanos() as u64),
            );
            self.playing = self.frame + 1 < self.frames();
        }
    }

    /// At the end, playing starts over.
    pub fn toggle(&mut self) {
        self.playing = !self.playing;
        if self.playing && self.frame + 1 == self.frames() {
            self.go_to(0);
        }
    }

    pub fn step(&mut self, frames: isize) {
        self.playing = false;
        self.go_to(self.frame.saturating_add_signed(frames));
    }

    /// By tenths of the recording, and by one frame at least.
    pub fn skip(&mut self, tenths: i8) {
        let from = self.frame;
        let jump_ns = (self.length_ns() / 10) as i64 * i64::from(tenths);
        self.seek(self.clock_ns.saturating_add_signed(jump_ns));
        if self.frame == from {
            self.go_to(from.saturating_add_signed(tenths.signum().into()));
        }
    }

    pub fn seek_fraction(&mut self, fraction: f64) {
        self.seek((self.length_ns() as f64 * fraction).round() as u64);
    }

    /// To the first frame that is no older. A frame is stamped after its ranks are read.
    pub fn seek_time(&mut self, unix_ns: u64) {
        let offset_ns = unix_ns.saturating_sub(self.first_unix_ns);
        self.go_to(self.offsets_ns.partition_point(|&frame_ns| frame_ns < offset_ns));
    }

    pub fn change_speed(&mut self, steps: isize) {
        self.speed = self.speed.saturating_add_signed(steps).min(SPEEDS.len() - 1);
    }

    fn seek(&mut self, offset_ns: u64) {
        self.clock_ns = offset_ns.min(self.length_ns());
        self.frame = self.offsets_ns.partition_point(|&frame_ns| frame_ns <= offset_ns) - 1;
    }

    fn go_to(&mut self, frame: usize) {
        self.frame = frame.min(self.frames() - 1);
        self.clock_ns = self.offset_ns();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SECOND_NS;

    fn playback(seconds: &[u64], playing: bool) -> Playback {
        Playback::new(&seconds.iter().map(|s| s * SECOND_NS).collect::<Vec<_>>(), playing)
    }

    #[test]
    fn it_plays_by_recorded_time_and_stops_at_the_end() {
        let mut playback = playback(&[100, 104, 105, 106], true);
        playback.advance(Duration::from_secs(3));
        assert_eq!(playback.frame(), 0);
        playback.change_speed(1);
        playback.advance(Duration::from_secs(1));
        assert_eq!((playback.frame(), playback.playing), (2, true));
        playback.advance(Duration::from_secs(9));
        assert_eq!((playback.frame(), playback.playing), (3, false));
        playback.toggle();
        assert_eq!((playback.frame(), playback.playing), (0, true));
    }

    #[test]
    fn every_frame_is_reached_although_the_clock_stepped_back() {
        let mut playback = playback(&[100, 150, 90, 151], false);
        for frame in [2, 1, 0, 0] {
            playback.step(-1);
            assert_eq!(playback.frame(), frame);
        }
        playback.skip(1);
        assert_eq!(playback.frame(), 1);
    }
}
