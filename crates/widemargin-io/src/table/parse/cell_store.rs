//! A table's cells, parsed, in twelve bytes each.
//!
//! A source can be read only once, and a column's type is known only at its end. So each cell keeps its number
//! and a tag, which has its kind and the id of its text. The two arrays later become the values and the indices
//! of the features, in place.

use std::borrow::Cow;

use widemargin_core::memory::{self, OutOfMemory};

use crate::MAX_VALUES;
use crate::table::cell::{DecimalMark, Kind, Markers, are_numbers};
use crate::table::parse::dictionary::{Dictionary, ID_BITS, Texts};
use crate::table::split::records::Record;

/// The most texts of numbers that are kept in case their column proves to be text, over all columns.
const SPARE_TEXTS: usize = 1 << 17;

const KINDS: [Kind; 7] = [
    Kind::Missing,
    Kind::Word,
    Kind::Unmarked,
    Kind::Marked(DecimalMark::Point),
    Kind::Marked(DecimalMark::Comma),
    Kind::Ambiguous(DecimalMark::Point),
    Kind::Ambiguous(DecimalMark::Comma),
];

#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub(crate) number: f64,
    pub(crate) tag: u32,
}

impl Cell {
    #[inline]
    pub(crate) fn new((kind, number): (Kind, f64), id: Option<u32>) -> Self {
        let code = match kind {
            Kind::Missing => 0,
            Kind::Word => 1,
            Kind::Unmarked => 2,
            Kind::Marked(mark) => 3 + mark as u32,
            Kind::Ambiguous(mark) => 5 + mark as u32,
        };
        Self { number, tag: code << ID_BITS | id.unwrap_or(0) }
    }

    #[inline]
    pub(crate) fn kind(self) -> Kind {
        KINDS[(self.tag >> ID_BITS) as usize]
    }

    #[inline]
    pub(crate) fn is_missing(self) -> bool {
        self.tag >> ID_BITS == 0
    }

    pub(crate) fn id(self) -> Option<u32> {
        Some(self.tag % (1 << ID_BITS)).filter(|&id| id > 0)
    }

    /// As it was typed, if that was kept.
    pub(crate) fn text(self, texts: &Texts) -> Cow<'_, str> {
        match (self.id(), self.kind()) {
            (Some(id), _) => texts.get(id).into(),
            (_, Kind::Ambiguous(DecimalMark::Point)) => format!("{:.3}", self.number).into(),
            (_, Kind::Ambiguous(_)) => format!("{:.3}", self.number).replace('.', ",").into(),
            _ => self.number.to_string().into(),
        }
    }
}

/// How much of a column's cells is kept.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Keep {
    Nothing,
    /// The words, and the texts of as many numbers as a text column could have.
    #[default]
    Values,
    Texts,
}

/// What a column has, over all of the file's rows.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    keep: Keep,
    /// The numbers whose text was new.
    new_texts: usize,
    pub(crate) is_filled: bool,
    pub(crate) numbers: usize,
    pub(crate) words: usize,
    /// Whether some cell shows a decimal point, and a decimal comma.
    marks: [bool; 2],
}

impl Tally {
    /// The decimal mark that its cells show, if they agree.
    pub(crate) fn mark(&self) -> Option<DecimalMark> {
        match self.marks {
            [true, false] => Some(DecimalMark::Point),
            [false, true] => Some(DecimalMark::Comma),
            _ => None,
        }
    }
}

pub(crate) struct Grid {
    pub(crate) numbers: Vec<f64>,
    pub(crate) tags: Vec<u32>,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) dictionary: Dictionary,
    spare_texts: usize,
}

impl Grid {
    pub(crate) fn new(columns: &[Keep]) -> Result<Self, OutOfMemory> {
        Ok(Self {
            numbers: Vec::new(),
            tags: Vec::new(),
            tallies: memory::collect(
                columns.iter().map(|&keep| Tally { keep, ..Tally::default() }),
            )?,
            dictionary: Dictionary::default(),
            spare_texts: SPARE_TEXTS,
        })
    }

    pub(crate) fn width(&self) -> usize {
        self.tallies.len()
    }

    pub(crate) fn rows(&self) -> usize {
        self.tags.len() / self.width()
    }

    pub(crate) fn push(&mut self, row: &Record, markers: Markers<'_>) -> Result<(), OutOfMemory> {
        if self.tags.capacity().min(self.numbers.capacity()) - self.tags.len() < self.width() {
            // Doubling could ask for twice the memory that the table needs.
            self.reserve(self.width().max(self.tags.len() / 4))?;
        }
        for column in 0..self.width() {
            let Cell { number, tag } = self.parse(row.cell(column), column, markers)?;
            self.numbers.push(number);
            self.tags.push(tag);
        }
        Ok(())
    }

    pub(crate) fn reserve(&mut self, cells: usize) -> Result<(), OutOfMemory> {
        self.numbers
            .try_reserve_exact(cells)
            .and(self.tags.try_reserve_exact(cells))
            .or(Err(OutOfMemory))
    }

    #[inline]
    fn parse(
        &mut self,
        text: &str,
        column: usize,
        markers: Markers<'_>,
    ) -> Result<Cell, OutOfMemory> {
        let tally = &mut self.tallies[column];
        tally.is_filled |= !text.is_empty();
        let content = Kind::of(if tally.keep == Keep::Nothing { "" } else { text }, markers);
        let kind = content.0;
        tally.words += usize::from(kind == Kind::Word);
        tally.numbers += usize::from(kind.is_number());
        if let Kind::Marked(mark) = kind {
            tally.marks[mark as usize] = true;
        }

        let id = match kind {
            Kind::Missing => None,
            _ if kind == Kind::Word || tally.keep == Keep::Texts => {
                Some(self.dictionary.insert(text)?)
            }
            _ if tally.new_texts > MAX_VALUES => None,
            _ => match self.dictionary.find(text) {
                None => {
                    tally.new_texts += 1;
                    self.spare_texts = self.spare_texts.saturating_sub(1);
                    // A code such as `007` cannot be spelt again from its number.
                    let is_code = kind == Kind::Unmarked && text.starts_with('0');
                    let is_kept = self.spare_texts > 0 || tally.words > 0 || is_code;
                    is_kept.then(|| self.dictionary.insert(text)).transpose()?
                }
                known => known,
            },
        };
        Ok(Cell::new(content, id))
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> Cell {
        let at = row * self.width() + column;
        Cell { number: self.numbers[at], tag: self.tags[at] }
    }

    pub(crate) fn column(&self, column: usize) -> impl ExactSizeIterator<Item = Cell> + Clone {
        (0..self.rows()).map(move |row| self.cell(row, column))
    }

    pub(crate) fn text(&self, cell: Cell) -> Cow<'_, str> {
        cell.text(&self.dictionary.texts)
    }

    /// Keeps only these rows, which are in increasing order.
    pub(crate) fn retain(&mut self, rows: &[usize]) {
        let width = self.width();
        for (to, &from) in rows.iter().enumerate() {
            self.numbers.copy_within(from * width..(from + 1) * width, to * width);
            self.tags.copy_within(from * width..(from + 1) * width, to * width);
        }
        self.numbers.truncate(rows.len() * width);
        self.tags.truncate(rows.len() * width);
    }

    pub(crate) fn is_numeric(&self, column: usize) -> Result<bool, OutOfMemory> {
        let Tally { numbers, words, .. } = self.tallies[column];
        are_numbers([numbers, words], || self.distinct(column))
    }

    /// How many different numbers a column has, and how many different words.
    pub(crate) fn distinct(&self, column: usize) -> Result<[usize; 2], OutOfMemory> {
        let mut keys = memory::with_capacity(self.rows())?;
        let mut count = |key: fn(Cell) -> Option<u64>| {
            keys.clear();
            keys.extend(self.column(column).filter_map(key));
            keys.sort_unstable();
            keys.chunk_by(u64::eq).count()
        };
        Ok([
            count(|cell| cell.kind().is_number().then(|| cell.number.to_bits())),
            count(|cell| (cell.kind() == Kind::Word).then(|| cell.tag.into())),
        ])
    }
}
