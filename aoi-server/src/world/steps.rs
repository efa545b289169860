//! Moves in the compact form, as bits. `docs/protocol.md` gives the layout.

use aoi_core::Seen;

/// The low bits of a step that are written as they are. A walker's step has about six.
const STEP_ORDER: u32 = 4;

/// Bits, from the highest of each byte down.
#[derive(Default)]
pub(super) struct Bits {
    bytes: Vec<u8>,
    /// The lowest `count` bits are yet to be written.
    pending: u64,
    count: u32,
}

/// 0, -1, 1, -2, … become 0, 1, 2, 3, …
#[inline]
pub(super) fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

/// The length of a number's Exp-Golomb code.
#[inline]
fn length(value: u64, order: u32) -> u32 {
    2 * (value + (1 << order)).ilog2() + 1 - order
}

impl Bits {
    /// `count` is at most 32.
    #[inline]
    fn put(&mut self, bits: u64, count: u32) {
        (self.pending, self.count) = (self.pending << count | bits, self.count + count);
        if self.count >= 32 {
            self.count -= 32;
            self.bytes.extend_from_slice(&((self.pending >> self.count) as u32).to_be_bytes());
        }
    }

    #[inline]
    fn put_flag(&mut self, flag: bool) -> bool {
        self.put(flag.into(), 1);
        flag
    }

    /// In Exp-Golomb code: the number plus 2^order, after a zero for each of its digits past order + 1.
    #[inline]
    pub fn put_number(&mut self, value: u64, order: u32) {
        let (code, mut left) = (value + (1 << order), length(value, order));
        while left > 32 {
            left -= 32;
            self.put(code.unbounded_shr(left) & u64::from(u32::MAX), 32);
        }
        self.put(code & ((1 << left) - 1), left);
    }

    /// Gives all, with zeros up to a whole byte, and starts afresh.
    pub fn finish(&mut self, take: impl FnOnce(&[u8])) {
        let last = ((self.pending << (32 - self.count)) as u32).to_be_bytes();
        self.bytes.extend_from_slice(&last[..self.count.div_ceil(8) as usize]);
        take(&self.bytes);
        self.bytes.clear();
        self.count = 0;
    }
}

/// Turns coordinates into whole numbers. Steps between those are exact, so no error adds up.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// `None` numbers every `f32` in order, and so loses nothing.
    steps_per_unit: Option<f64>,
}

impl Grid {
    pub fn new(precision: Option<f64>) -> Self {
        Self { steps_per_unit: precision.map(f64::recip) }
    }

    #[inline]
    fn number(self, value: f32) -> i64 {
        let size = match self.steps_per_unit {
            Some(scale) => (f64::from(value.abs()) * scale + 0.5) as i64,
            None => value.abs().to_bits().into(),
        };
        if value < 0.0 { -size } else { size }
    }
}

/// What a client was last told of one entity's place.
#[derive(Clone, Copy, Default)]
pub(super) struct Track {
    at: [i64; 3],
    /// That of its last move. One that is too long for this is cut to its limit.
    step: [i32; 3],
    facing: u32,
    pub tag: u32,
}

impl Track {
    #[inline]
    pub fn put_move(&mut self, to: &Seen, grid: Grid, bits: &mut Bits) {
        let at = [to.position.x, to.position.y, to.z].map(|it| grid.number(it));
        let step = [0, 1, 2].map(|axis| at[axis] - self.at[axis]);
        let whole = step.map(zigzag);
        // A walker mostly takes the same step again, give or take the rounding.
        let changes = [0, 1, 2].map(|axis| zigzag(step[axis] - i64::from(self.step[axis])));
        let has_turned = self.step.iter().any(|it| it.unsigned_abs() >= i32::MAX as u32)
            || length(whole[0], STEP_ORDER) + length(whole[1], STEP_ORDER)
                < length(changes[0], 0) + length(changes[1], 0);
        let ([x, y, z], order) =
            if bits.put_flag(has_turned) { (whole, STEP_ORDER) } else { (changes, 0) };
        bits.put_number(x, order);
        bits.put_number(y, order);

        let (facing, tag) = (to.facing.to_bits(), to.tag);
        if bits.put_flag(step[2] != 0 || (facing, tag) != (self.facing, self.tag)) {
            bits.put_number(z, order);
            if bits.put_flag(facing != self.facing) {
                bits.put(facing.into(), 32);
            }
            if bits.put_flag(tag != self.tag) {
                bits.put_number(tag.into(), 0);
            }
        }
        let step = step.map(|it| it.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
        *self = Self { at, step, facing, tag };
    }
}

/// Room for the moves of one message, which serves all clients in turn.
#[derive(Default)]
pub(super) struct Moves {
    /// A bit for each number that moves.
    pub marks: Vec<u64>,
    /// By number: its place in the list of moves.
    pub places: Vec<u32>,
    pub bits: Bits,
}

impl Moves {
    #[inline]
    pub fn mark(&mut self, number: u32, place: usize) {
        let word = number as usize / 64;
        if word >= self.marks.len() {
            self.marks.resize(word + 1, 0);
            self.places.resize(64 * (word + 1), 0);
        }
        self.marks[word] |= 1 << (number % 64);
        self.places[number as usize] = place as u32;
    }
}
