//! The step that applies a function of one lane's values to every lane.
//!
//! The function's signature says what is read and written: `|(a, b, carry): (u32, u32, bool)| -> (u32, bool)` reads two
//! rows and a lane mask, and writes a row and a lane mask. A 64-bit value is two rows.

use std::hint::cold_path;
use std::marker::PhantomData;

use crate::code::Outcome;
use crate::emit::Emitter;
use crate::float::Real;
use crate::group::Group;
use crate::simd::{Portable, Simd, Work, portable};
use crate::wave::{ALL_LANES, DISCARDED, Lanes, Row, Scalar, Sgpr, Wave, each_lane};

/// Where the lanes get a value from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Rows(Row),
    /// The same for every lane.
    Uniform(Scalar),
    /// One bit for each lane.
    Mask(Sgpr),
}

impl Input {
    /// The `index`th dword of a wider value. A scalar has two.
    pub fn word(self, index: u16) -> Input {
        match self {
            Input::Rows(row) => Input::Rows(row + index),
            Input::Uniform(scalar) if index % 2 == 1 => Input::Uniform(scalar.high()),
            other => other,
        }
    }
}

/// Where the results go.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub row: Row,
    /// For a result that is one bit for each lane. Lanes outside the mask get zero.
    pub flag: Sgpr,
    /// The lanes that are written.
    pub mask: Sgpr,
}

impl Target {
    pub fn whole(row: Row) -> Target {
        Target { row, flag: DISCARDED, mask: ALL_LANES }
    }
}

/// A value that a lane holds in one or two rows, or in a lane mask if it has no words.
pub trait Value: Copy + 'static {
    const WORDS: u16;
    fn from_words(low: u32, high: u32) -> Self;
    fn words(self) -> (u32, u32);
}

macro_rules! values {
    ($($type:ty: $words:literal, $from:expr, $into:expr;)*) => {$(
        impl Value for $type {
            const WORDS: u16 = $words;

            #[inline(always)]
            fn from_words(low: u32, high: u32) -> $type {
                $from(if $words == 2 { u64::from(low) | u64::from(high) << 32 } else { low.into() })
            }

            #[inline(always)]
            fn words(self) -> (u32, u32) {
                let bits: u64 = $into(self);
                (bits as u32, (bits >> 32) as u32)
            }
        }

        impl Results for $type {
            const WORDS: u16 = $words;
            const FLAG: Flag = if $words == 0 { Flag::Written } else { Flag::None };

            #[inline(always)]
            fn parts(self) -> (u32, u32, bool) {
                let (low, high) = self.words();
                (low, high, low != 0)
            }
        }
    )*};
}

values! {
    bool: 0, |bits| bits != 0, u64::from;
    u32: 1, |bits| bits as u32, u64::from;
    i32: 1, |bits| bits as i32, |value| value as u64;
    f32: 1, |bits| f32::from_bits(bits as u32), |value: f32| value.to_bits().into();
    u64: 2, |bits| bits, |value| value;
    i64: 2, |bits| bits as i64, |value| value as u64;
    f64: 2, f64::from_bits, f64::to_bits;
}

/// What the bit that comes with each lane's result means.
#[derive(PartialEq, Eq)]
pub enum Flag {
    None,
    Written,
    IsNan,
}

pub trait Results: 'static {
    const WORDS: u16;
    const FLAG: Flag;
    fn parts(self) -> (u32, u32, bool);
}

impl<T: Value> Results for (T, bool) {
    const WORDS: u16 = T::WORDS;
    const FLAG: Flag = Flag::Written;

    #[inline(always)]
    fn parts(self) -> (u32, u32, bool) {
        let (low, high) = self.0.words();
        (low, high, self.1)
    }
}

/// The result of the host's arithmetic, whose NaNs differ between hosts and builds. A NaN is replaced by what a GPU
/// gives: the first source that is a NaN, made quiet, or else the default NaN.
pub struct Arithmetic<T>(pub T);

impl<T: Real> Results for Arithmetic<T> {
    const WORDS: u16 = <T as Value>::WORDS;
    const FLAG: Flag = Flag::IsNan;

    #[inline(always)]
    fn parts(self) -> (u32, u32, bool) {
        let (low, high) = self.0.words();
        (low, high, self.0.is_nan())
    }
}

/// A function's parameter: a tuple of values.
pub trait Sources: 'static {
    /// For each, the rows that it takes.
    const WORDS: &'static [u16];
    /// How many at the start have the type of the first.
    fn alike() -> usize;
    fn of_lane(rows: &[[&Lanes; 2]; 4], lane: usize) -> Self;
}

macro_rules! sources {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Value),*> Sources for ($($type,)*) {
            const WORDS: &'static [u16] = &[$($type::WORDS),*];

            fn alike() -> usize {
                let types = [$(std::any::TypeId::of::<$type>()),*];
                types.iter().take_while(|other| **other == types[0]).count()
            }

            #[inline(always)]
            fn of_lane(rows: &[[&Lanes; 2]; 4], lane: usize) -> Self {
                ($($type::from_words(rows[$index][0].0[lane], rows[$index][1].0[lane]),)*)
            }
        }
    };
}

sources!(A 0);
sources!(A 0 B 1);
sources!(A 0 B 1 C 2);
sources!(A 0 B 1 C 2 D 3);

/// Where 32 lanes find their values, by index into the wave's file.
struct Half {
    /// The low and the high word of each.
    sources: [[u16; 2]; 4],
    result: [u16; 2],
    /// The registers of the lane mask that is read, of the one that is written, and of the active lanes.
    mask_source: Sgpr,
    flag: Sgpr,
    active: Sgpr,
    /// The upper half of a wave64. Through a list the compiler makes one copy of a step's body, and keeps no count.
    next: Option<Box<Half>>,
}

/// The part of a step that does not depend on its function.
struct Places {
    first: Half,
    /// What the first 32 lanes of [`Row::UNIFORM`] are filled with, for both halves: a register, and a constant.
    uniform: Option<(Sgpr, u32)>,
}

struct Map<I, O, F> {
    places: Places,
    function: F,
    signature: PhantomData<fn(I) -> O>,
}

impl<I: Sources, O: Results, F: Fn(I) -> O + Send + Sync + 'static> Work for Map<I, O, F> {
    #[inline(always)]
    fn run<S: Simd>(&self, wave: &mut Wave, _: &mut Group<'_>) -> Outcome {
        if let Some((register, constant)) = self.places.uniform {
            wave.file[0] = Lanes([wave.scalar(register) | constant; 32]);
        }
        let mut half = &self.places.first;
        loop {
            let is_done = run_half::<S, I, O>(&self.function, wave, half, false);
            if const { matches!(O::FLAG, Flag::IsNan) } && !is_done {
                return run_with_nans(&self.function, wave, half);
            }
            let Some(next) = &half.next else { return Ok(()) };
            // A taken branch costs as much as the arithmetic, so a wave32 with all lanes active goes straight through.
            cold_path();
            half = next;
        }
    }
}

/// Apart from the usual path, which then needs no stack frame. It is compiled once for all functions of a signature.
#[cold]
#[inline(never)]
fn run_with_nans<I: Sources, O: Results>(function: &dyn Fn(I) -> O, wave: &mut Wave, first: &Half) -> Outcome {
    for half in std::iter::successors(Some(first), |half| half.next.as_deref()) {
        run_half::<Portable, I, O>(&function, wave, half, true);
    }
    Ok(())
}

/// Unless it `takes_nans`, it gives false and writes nothing if a result is a NaN, whose bits hosts differ in.
#[inline(always)]
fn run_half<S: Simd, I: Sources, O: Results>(
    function: &impl Fn(I) -> O,
    wave: &mut Wave,
    half: &Half,
    takes_nans: bool,
) -> bool {
    let (file, scalars) = (&mut wave.file[..], &mut wave.scalars);
    let (active, mut flags) = (scalars[usize::from(half.active)], 0);
    if active == 0 {
        cold_path();
    } else {
        let takes_mask = I::WORDS[I::WORDS.len() - 1] == 0;
        let mask = if takes_mask { S::expand(scalars[usize::from(half.mask_source)]) } else { Lanes::ZERO };
        let rows = [
            rows_of::<I>(0, half, file, &mask),
            rows_of::<I>(1, half, file, &mask),
            rows_of::<I>(2, half, file, &mask),
            rows_of::<I>(3, half, file, &mask),
        ];
        let [mut low, mut high, mut flag] = [Lanes::ZERO; 3];
        for lane in 0..32 {
            let parts = (*function)(I::of_lane(&rows, lane)).parts();
            (low.0[lane], high.0[lane], flag.0[lane]) = (parts.0, parts.1, u32::from(parts.2).wrapping_neg());
        }
        if O::FLAG == Flag::Written {
            flags = S::collect(&flag) & active;
        }
        // The upper word of a NaN in f64 is one in f32 too.
        if O::FLAG == Flag::IsNan && S::has_nan(if O::WORDS == 2 { &high } else { &low }) {
            cold_path();
            let nans = S::collect(&flag) & active;
            if nans != 0 {
                if takes_nans {
                    store_with_nans(file, half, I::alike(), [low, high], O::WORDS, [active, nans]);
                }
                return takes_nans;
            }
        }
        if O::WORDS >= 1 {
            store::<S>(&mut file[usize::from(half.result[0])], &low, active);
        }
        if O::WORDS == 2 {
            store::<S>(&mut file[usize::from(half.result[1])], &high, active);
        }
    }
    if O::FLAG == Flag::Written {
        scalars[usize::from(half.flag)] = flags;
    }
    true
}

#[inline(always)]
fn rows_of<'a, I: Sources>(index: usize, half: &Half, file: &'a [Lanes], mask: &'a Lanes) -> [&'a Lanes; 2] {
    let [low, high] = half.sources[index];
    match I::WORDS.get(index) {
        Some(1) => [&file[usize::from(low)]; 2],
        Some(2) => [&file[usize::from(low)], &file[usize::from(high)]],
        _ => [mask; 2],
    }
}

#[inline(always)]
fn store<S: Simd>(into: &mut Lanes, from: &Lanes, active: u32) {
    if active == u32::MAX {
        *into = *from;
    } else {
        cold_path();
        S::blend(into, from, active);
    }
}

/// The first `count` sources are floats of the result's type.
#[cold]
#[inline(never)]
fn store_with_nans(
    file: &mut [Lanes],
    half: &Half,
    count: usize,
    results: [Lanes; 2],
    words: u16,
    [active, nans]: [u32; 2],
) {
    fn nan<T: Real>(sources: impl Iterator<Item = [u32; 2]>) -> (u32, u32) {
        let mut values = sources.map(|[low, high]| T::from_words(low, high));
        values.find(|value| value.is_nan()).map_or(T::DEFAULT_NAN, T::quiet).words()
    }
    for lane in each_lane(active.into()) {
        let sources = half.sources[..count].iter().map(|source| source.map(|at| file[usize::from(at)].0[lane]));
        let (low, high) = match words {
            _ if nans >> lane & 1 == 0 => (results[0].0[lane], results[1].0[lane]),
            1 => nan::<f32>(sources),
            _ => nan::<f64>(sources),
        };
        file[usize::from(half.result[usize::from(words - 1)])].0[lane] = high;
        file[usize::from(half.result[0])].0[lane] = low;
    }
}

impl Emitter<'_> {
    fn places(&mut self, words: &[u16], inputs: &[Input], target: Target) -> Places {
        let (mut uniform, mut rows, mut mask_source) = (None, [None; 4], 0);
        for (index, (&words, &input)) in words.iter().zip(inputs).enumerate() {
            match input {
                Input::Mask(register) => mask_source = register,
                Input::Uniform(scalar) if words == 1 && uniform.is_none() => {
                    uniform = Some((scalar.register, scalar.constant as u32));
                }
                other => rows[index] = Some((self.rows_of(other, words), words)),
            }
        }
        let count = self.lanes as u16 / 32;
        let half = |half: u16, next| {
            let at = |(row, words): (Row, u16)| [row, row + (words - 1)].map(|row| row.0 * count + half);
            let (sources, result) = (rows.map(|row| row.map_or([0; 2], at)), at((target.row, 2)));
            let [mask_source, flag, active] = [mask_source, target.flag, target.mask].map(|first| first + half as u8);
            Half { sources, result, mask_source, flag, active, next }
        };
        Places { first: half(0, (count == 2).then(|| Box::new(half(1, None)))), uniform }
    }

    /// Adds a step that applies the function to every lane, with the host's vector instructions. A lane mask comes last
    /// among the inputs, and inputs beyond the function's are ignored.
    pub fn map<I: Sources, O: Results>(
        &mut self,
        inputs: &[Input],
        target: Target,
        function: impl Fn(I) -> O + Send + Sync + 'static,
    ) {
        let places = self.places(I::WORDS, inputs, target);
        self.work(Map { places, function, signature: PhantomData });
    }

    /// The same for a rare operation. It is compiled only once, which keeps the build short.
    pub fn map_slowly<I: Sources, O: Results>(
        &mut self,
        inputs: &[Input],
        target: Target,
        function: impl Fn(I) -> O + Send + Sync + 'static,
    ) {
        let places = self.places(I::WORDS, inputs, target);
        let function: Box<dyn Fn(I) -> O + Send + Sync> = Box::new(function);
        self.push(portable(Map { places, function, signature: PhantomData }));
    }

    /// [`Emitter::map`] into a new temporary, in all lanes.
    pub fn derive<I: Sources, O: Results>(
        &mut self,
        inputs: &[Input],
        function: impl Fn(I) -> O + Send + Sync + 'static,
    ) -> Input {
        let row = self.temporary(O::WORDS);
        self.map(inputs, Target::whole(row), function);
        Input::Rows(row)
    }

    /// Copies `count` dwords.
    pub fn copy(&mut self, input: Input, count: u16, target: Target) {
        // Where the two overlap, each word is read before it is overwritten.
        let backwards = matches!(input, Input::Rows(from) if from < target.row);
        for word in (0..count).map(|word| if backwards { count - 1 - word } else { word }) {
            self.map(&[input.word(word)], Target { row: target.row + word, ..target }, |(a,): (u32,)| a);
        }
    }

    /// The input as `count` rows. A scalar is spread over the lanes of temporaries.
    pub fn rows_of(&mut self, input: Input, count: u16) -> Row {
        match input {
            Input::Rows(row) => row,
            _ => {
                let row = self.temporary(count);
                let Input::Uniform(low) = input else { unreachable!("a lane mask has no rows") };
                let high = low.high();
                self.fast(
                    #[inline(always)]
                    move |wave, _| {
                        for word in 0..count {
                            wave.fill(row + word, if word % 2 == 0 { low } else { high }.word(wave));
                        }
                        Ok(())
                    },
                );
                row
            }
        }
    }
}
