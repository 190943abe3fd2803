//! Who sends to whom. The matrix is never held at full size: it is read in blocks of ranks.

use std::ops::Range;

use spc_layout::snapshot::{Snapshot, Traffic};

/// Point-to-point traffic between blocks of consecutive ranks. Rows send and columns receive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// The senders, and the receivers, that it covers.
    pub senders: Range<u32>,
    pub receivers: Range<u32>,
    /// The ranks in a block, on both axes.
    pub block_ranks: u32,
    pub rows: usize,
    pub columns: usize,
    /// Row by row.
    pub cells: Vec<Traffic>,
    /// What the senders sent to peers that have no row of their own.
    pub unplaced: Traffic,
}

impl Matrix {
    /// The whole job, in at most `most_blocks` blocks a side.
    pub fn of(job: &Snapshot, most_blocks: usize) -> Self {
        let world = 0..world_size(job);
        Self::window(job, world.clone(), world, most_blocks)
    }

    /// A part of the job, in at most `most_blocks` blocks a side.
    pub fn window(
        job: &Snapshot,
        senders: Range<u32>,
        receivers: Range<u32>,
        most_blocks: usize,
    ) -> Self {
        let block = senders.len().max(receivers.len()).div_ceil(most_blocks.max(1)).max(1);
        let (rows, columns) = (senders.len().div_ceil(block), receivers.len().div_ceil(block));
        let mut cells = vec![Traffic::default(); rows * columns];
        let mut unplaced = Traffic::default();
        for rank in job.ranks().iter().filter(|rank| senders.contains(&rank.identity.rank)) {
            let row = (rank.identity.rank - senders.start) as usize / block;
            for peer in &rank.peers {
                let cell = match peer.rank {
                    None => &mut unplaced,
                    Some(to) if receivers.contains(&to) => {
                        &mut cells[row * columns + (to - receivers.start) as usize / block]
                    }
                    Some(_) => continue,
                };
                *cell = sum([*cell, peer.sent]);
            }
        }
        Self { senders, receivers, block_ranks: block as u32, rows, columns, cells, unplaced }
    }

    pub fn cell(&self, row: usize, column: usize) -> Traffic {
        self.cells[row * self.columns + column]
    }
}

/// Every sender, receiver and traffic between them, by sender. No receiver means all other peers.
pub fn pairs(job: &Snapshot) -> impl Iterator<Item = (u32, Option<u32>, Traffic)> + '_ {
    job.ranks().iter().flat_map(|rank| {
        let peers = rank.peers.iter().filter(|peer| peer.sent != Traffic::default());
        peers.map(|peer| (rank.identity.rank, peer.rank, peer.sent))
    })
}

pub fn sum(traffic: impl IntoIterator<Item = Traffic>) -> Traffic {
    traffic.into_iter().fold(Traffic::default(), |sum, more| Traffic {
        messages: sum.messages.saturating_add(more.messages),
        bytes: sum.bytes.saturating_add(more.bytes),
    })
}

/// As the ranks state it, or else as far as the highest rank seen.
pub fn world_size(job: &Snapshot) -> u32 {
    let seen = job.ranks().last().map_or(0, |rank| rank.identity.rank.saturating_add(1));
    job.identity().world_size.unwrap_or(0).max(seen)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample;

    #[test]
    fn blocks_keep_the_total() {
        let job = sample::job(10, |rank, sample| sample.sent((rank + 1) % 10, 2, 16));
        let matrix = Matrix::of(&job, 4);
        assert_eq!((matrix.block_ranks, matrix.rows, matrix.columns), (3, 4, 4));
        assert_eq!([(0, 0), (0, 1), (3, 0)].map(|(r, c)| matrix.cell(r, c).messages), [4, 2, 2]);
        assert_eq!(sum(matrix.cells), sum(pairs(&job).map(|pair| pair.2)));
        assert_eq!(Matrix::window(&job, 8..10, 0..1, 4).cell(1, 0).bytes, 16);
    }
}
