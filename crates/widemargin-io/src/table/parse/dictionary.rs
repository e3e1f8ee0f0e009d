//! Interns the texts of a table: each distinct one is stored once, and has an id.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use widemargin_core::memory::{self, OutOfMemory};

/// An id has at most this many bits, which leaves room for the cell's kind in the same `u32`.
pub(super) const ID_BITS: u32 = 29;

/// Texts, stored end to end and looked up by their ids, which count from 1.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextList {
    joined: String,
    ends: Vec<usize>,
}

impl TextList {
    #[inline]
    pub(crate) fn get(&self, id: u32) -> &str {
        let end = |id: u32| id.checked_sub(1).map_or(0, |k| self.ends[k as usize]);
        &self.joined[end(id - 1)..end(id)]
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Adds a text, and returns its id.
    pub(super) fn push(&mut self, text: &str) -> Result<u32, OutOfMemory> {
        let id = Some(self.len() as u32 + 1).filter(|id| id >> ID_BITS == 0).ok_or(OutOfMemory)?;
        self.joined.try_reserve(text.len()).or(Err(OutOfMemory))?;
        memory::reserve(&mut self.ends, 1)?;
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
        Ok(id)
    }
}

/// A list of texts, with a hash table from each text to its id.
#[derive(Default)]
pub(crate) struct Dictionary {
    pub(crate) texts: TextList,
    ids: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Dictionary {
    #[inline]
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(text), |&id| self.texts.get(id) == text).copied()
    }

    /// Returns the text's id, adding the text if it is new.
    #[inline]
    pub(crate) fn intern(&mut self, text: &str) -> Result<u32, OutOfMemory> {
        self.find(text).map_or_else(|| self.add(text), Ok)
    }

    fn add(&mut self, text: &str) -> Result<u32, OutOfMemory> {
        let Self { texts, ids, hasher } = self;
        let id = texts.push(text)?;
        let hash = |&id: &u32| hasher.hash_one(texts.get(id));
        ids.try_reserve(1, hash).or(Err(OutOfMemory))?;
        ids.insert_unique(hash(&id), id, hash);
        Ok(id)
    }
}
