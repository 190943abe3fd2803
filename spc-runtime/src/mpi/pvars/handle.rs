//! A handle's own view of a variable. Nothing here changes a counter, so handles disturb neither
//! each other nor the readers of the file.

use spc_layout::snapshot::Kind;

/// The values of one handle, given the variable's samples.
#[derive(Debug)]
pub struct View {
    kind: Kind,
    values: Vec<u64>,
    /// The sample that `values` has been brought up to. `None` while the handle is stopped.
    latest: Option<Vec<u64>>,
}

/// The variable now. For a watermark these are its level, and its peak since the last sample.
#[derive(Default)]
pub struct Sample {
    pub values: Vec<u64>,
    pub peak: u64,
}

impl View {
    /// Stopped, at the standard's starting value.
    pub fn new(kind: Kind, now: &Sample) -> Self {
        let mut view = Self { kind, values: Vec::new(), latest: None };
        view.reset(now);
        view
    }

    pub fn values(&self) -> &[u64] {
        &self.values
    }

    /// Comes before each of the other operations, with the same sample.
    pub fn advance(&mut self, now: &Sample) {
        let Some(latest) = &mut self.latest else { return };
        for ((value, latest), &new) in self.values.iter_mut().zip(latest).zip(&now.values) {
            *value = match self.kind {
                Kind::Sum => value.wrapping_add(new.wrapping_sub(*latest)),
                Kind::Gauge => new,
                Kind::Watermark => now.peak.max(new).max(*value),
            };
            *latest = new;
        }
    }

    pub fn start(&mut self, now: &Sample) {
        self.latest = Some(now.values.clone());
    }

    pub fn stop(&mut self) {
        self.latest = None;
    }

    pub fn is_started(&self) -> bool {
        self.latest.is_some()
    }

    pub fn reset(&mut self, now: &Sample) {
        self.values.clone_from(&now.values);
        if self.kind == Kind::Sum {
            self.values.fill(0);
        }
    }

    pub fn write(&mut self, values: impl Iterator<Item = u64>) {
        self.values.iter_mut().zip(values).for_each(|(value, new)| *value = new);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(4),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_sum_is_what_was_added_while_started_since_the_reset(
            first: u64,
            steps in prop::collection::vec((0..1000u64, 0..4u8), 0..40),
        ) {
            let sample = |total| Sample { values: vec![total], peak: 0 };
            let (mut total, mut expected, mut started) = (first, 0, false);
            let mut view = View::new(Kind::Sum, &sample(total));
            for (amount, operation) in steps {
                total = total.wrapping_add(amount);
                expected += if started { amount } else { 0 };
                view.advance(&sample(total));
                match operation {
                    0 => (view.start(&sample(total)), started = true).0,
                    1 => (view.stop(), started = false).0,
                    2 => (view.reset(&sample(total)), expected = 0).0,
                    _ => {}
                }
                prop_assert_eq!(view.values(), [expected]);
            }
        }
    }
}
