//! What a mistyped word was meant to be.

/// The candidate that one slip of the fingers would explain, or two in a long word.
pub fn nearest<T>(
    typed: &str,
    candidates: impl IntoIterator<Item = T>,
    spelling: impl Fn(&T) -> String,
) -> Option<T> {
    let most_slips = if typed.len() < 8 { 1 } else { 2 };
    let scored = candidates.into_iter().map(|it| (strsim::osa_distance(typed, &spelling(&it)), it));
    scored.filter(|(slips, _)| *slips <= most_slips).min_by_key(|(slips, _)| *slips).map(|it| it.1)
}
