//! A set of rows with a bit for each, which is an eighth of a byte where a list would take eight.

/// The rows in a word.
pub(super) const WORD: usize = u64::BITS as usize;

#[derive(Clone, Default)]
pub(super) struct RowSet {
    pub(super) words: Vec<u64>,
}

impl RowSet {
    /// Those of the first `rows` that are members.
    pub(super) fn of(rows: usize, is_member: impl Fn(usize) -> bool) -> Self {
        let word = |first: usize| {
            (first..rows.min(first + WORD)).map(|i| u64::from(is_member(i)) << (i - first)).sum()
        };
        Self { words: (0..rows).step_by(WORD).map(word).collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub(super) fn contains(&self, i: usize) -> bool {
        self.words[i / WORD] >> (i % WORD) & 1 == 1
    }

    /// The rows that are in just one of the two sets.
    pub(super) fn symmetric_difference(&self, other: &Self) -> Self {
        Self { words: self.words.iter().zip(&other.words).map(|(a, b)| a ^ b).collect() }
    }

    /// In increasing order.
    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        (0..)
            .step_by(WORD)
            .zip(&self.words)
            .flat_map(|(first, &word)| set_bits(word).map(move |k| first + k))
    }
}

/// The positions of the bits that are set, in increasing order.
pub(super) fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(position)
    })
}
