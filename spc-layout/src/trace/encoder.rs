//! Turns an event into the bytes that [`event`] describes.

use super::event::{self, Event, MAX_EVENT_BYTES, Message, Previous};

pub struct Encoder<'a> {
    pub room: &'a mut [u8; MAX_EVENT_BYTES],
    pub len: usize,
    pub previous: Previous,
}

impl Encoder<'_> {
    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        // No event is long enough to wrap; this only spares the bounds check.
        self.room[self.len % MAX_EVENT_BYTES] = byte;
        self.len += 1;
    }

    #[inline(always)]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }

    #[inline(always)]
    pub fn numbers<const N: usize>(&mut self, numbers: [u64; N]) {
        for number in numbers {
            self.number(number);
        }
    }

    #[inline(always)]
    fn timed(&mut self, kind: u8, time: u64) {
        let cycles = time.saturating_sub(self.previous.time);
        self.previous.time += cycles;
        self.byte(kind);
        self.number(cycles);
    }

    #[inline(always)]
    fn order(&mut self, order: u64) {
        let step = order.wrapping_sub(std::mem::replace(&mut self.previous.order, order)) as i64;
        self.number((step << 1 ^ step >> 63) as u64);
    }

    #[inline(always)]
    fn communicator(&mut self, id: u64) {
        let last = std::mem::replace(&mut self.previous.communicator, id);
        self.number(id ^ last);
    }

    #[inline(always)]
    fn message(&mut self, message: Message) {
        self.order(message.order);
        self.communicator(message.communicator);
        self.number(message.peer.wrapping_add(1).into());
        self.number(message.tag.into());
        self.number(message.bytes);
    }

    #[inline(always)]
    pub fn event(&mut self, time: u64, event: Event) {
        match event {
            Event::Enter(number) | Event::Leave(number) | Event::Pause(number) => {
                let kind = match event {
                    Event::Enter(_) => event::ENTER,
                    Event::Leave(_) => event::LEAVE,
                    _ => event::PAUSE,
                };
                self.timed(kind, time);
                self.number(number.into());
            }
            Event::Send(message) => {
                self.byte(event::SEND);
                self.message(message);
            }
            Event::Receive(message) => {
                self.timed(event::RECEIVE, time);
                self.message(message);
            }
            Event::Post(order) | Event::Cancel(order) => {
                self.byte(if let Event::Post(_) = event { event::POST } else { event::CANCEL });
                self.order(order);
            }
            Event::Collective(call) => {
                self.byte(event::COLLECTIVE);
                self.communicator(call.communicator);
                let (rank, root) = (call.rank.into(), call.root.wrapping_add(1).into());
                self.numbers([call.sequence, rank, root, call.bytes_sent, call.bytes_received]);
            }
        }
    }
}
