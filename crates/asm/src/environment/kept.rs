//! Where the kept expansions lie, and tables of what the stages have found at places in them.
//!
//! The text of an expansion that comes again and again is kept, and never changes or moves. So what was found by
//! reading at some place in it holds for each later time.

use std::cell::Cell;

use gfxasm_syntax::Cursor;

/// The room for kept expansions. Those that come later are made and read anew each time.
pub const KEPT_TEXT: usize = 1 << 20;

/// The addresses of the one buffer that holds them all.
#[derive(Default)]
pub struct KeptArea {
    start: Cell<usize>,
    length: Cell<usize>,
}

/// An offset in that buffer.
#[derive(Clone, Copy)]
pub struct KeptPlace(usize);

impl KeptArea {
    pub fn set(&self, buffer: &[u8]) {
        self.start.set(buffer.as_ptr().addr());
        self.length.set(buffer.len());
    }

    /// Where the cursor is, if it reads a kept expansion.
    #[inline(always)]
    pub fn place(&self, cursor: &Cursor<'_>) -> Option<KeptPlace> {
        let text = cursor.text.as_ptr().addr().wrapping_sub(self.start.get());
        (text < self.length.get() && cursor.at < cursor.text.len()).then(|| KeptPlace(text + cursor.at))
    }
}

pub struct ByPlace<T> {
    /// For each place, one more than the index of its value, or 0.
    numbers: Vec<u32>,
    values: Vec<T>,
}

impl<T> Default for ByPlace<T> {
    fn default() -> ByPlace<T> {
        ByPlace { numbers: Vec::new(), values: Vec::new() }
    }
}

impl<T> ByPlace<T> {
    #[inline(always)]
    pub fn get(&self, place: KeptPlace) -> Option<&T> {
        self.values.get((*self.numbers.get(place.0)? as usize).wrapping_sub(1))
    }

    #[cold]
    pub fn insert(&mut self, place: KeptPlace, value: T) -> &T {
        self.numbers.resize(self.numbers.len().max(place.0 + 1), 0);
        let number = &mut self.numbers[place.0];
        if *number == 0 {
            self.values.push(value);
            *number = self.values.len() as u32;
        } else {
            self.values[*number as usize - 1] = value;
        }
        &self.values[*number as usize - 1]
    }
}

impl<T: Copy> ByPlace<(T, usize)> {
    /// Moves the cursor as `scan` does, which may depend on the text alone. In a kept text it runs once for each place.
    #[inline(always)]
    pub fn scan(&mut self, area: &KeptArea, cursor: &mut Cursor<'_>, scan: fn(&mut Cursor<'_>) -> T) -> T {
        let Some(place) = area.place(cursor) else { return scan(cursor) };
        let found;
        (found, cursor.at) = self.get(place).copied().unwrap_or_else(|| *self.insert(place, (scan(cursor), cursor.at)));
        found
    }
}
