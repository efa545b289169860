//! The values of a snapshot as bytes. Each is read back by the code beside the code that wrote it.

use crc::{CRC_32_ISO_HDLC, Crc, Digest};

use crate::config::Config;
use crate::entity::Traits;
use crate::error::Error;
use crate::geometry::{CellSize, Point};
use crate::rules::Rules;
use crate::settings::Size;
use crate::tables::{PairState, WallLayout};
use crate::view::{Shape, View};

const MAGIC: [u8; 4] = *b"AOIW";
/// The numbers of the formats, from the oldest. Each has all that the one before has, and the last is written.
const FORMATS: [u32; 3] = [1, 1 | 1 << 16, 2];
static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

pub(super) fn damaged(cause: &'static str) -> Error {
    Error::DamagedSnapshot { cause }
}

pub(super) struct Writer<'a> {
    sink: &'a mut dyn FnMut(&[u8]),
    digest: Digest<'static, u32>,
}

impl<'a> Writer<'a> {
    pub fn begin(sink: &'a mut dyn FnMut(&[u8])) -> Self {
        let mut writer = Self { sink, digest: CRC.digest() };
        writer.bytes(&MAGIC);
        writer.put(FORMATS[FORMATS.len() - 1]);
        writer
    }

    pub fn put(&mut self, value: impl Value) {
        value.write(self);
    }

    pub fn finish(self) {
        (self.sink)(&self.digest.finalize().to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        (self.sink)(bytes);
    }
}

pub(super) struct Reader<'a> {
    rest: &'a [u8],
    /// Into [`FORMATS`].
    version: usize,
}

impl<'a> Reader<'a> {
    pub fn open(snapshot: &'a [u8]) -> Result<Self, Error> {
        let rest = snapshot.strip_prefix(&MAGIC).ok_or(damaged("it is no snapshot"))?;
        let mut reader = Self { rest, version: 0 };
        let format: u32 = reader.get()?;
        let version =
            FORMATS.iter().position(|&it| it == format).ok_or(Error::NewerSnapshot { format })?;
        let (body, checksum) = reader.rest.split_last_chunk().ok_or(damaged("it is cut short"))?;
        if CRC.checksum(&snapshot[..snapshot.len() - 4]) != u32::from_le_bytes(*checksum) {
            return Err(damaged("its checksum does not match"));
        }
        Ok(Self { rest: body, version })
    }

    pub fn get<T: Value>(&mut self) -> Result<T, Error> {
        T::read(self)
    }

    /// For a value that only the formats from this `version` on have.
    fn get_since<T: Value>(&mut self, version: usize, default: T) -> Result<T, Error> {
        if self.version >= version { self.get() } else { Ok(default) }
    }

    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..len).ok_or(damaged("it is cut short"))
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.rest.is_empty() { Ok(()) } else { Err(damaged("it goes on past its end")) }
    }
}

pub(super) trait Value: Sized {
    fn write(self, out: &mut Writer<'_>);
    fn read(from: &mut Reader<'_>) -> Result<Self, Error>;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Value for $number {
            fn write(self, out: &mut Writer<'_>) {
                out.bytes(&self.to_le_bytes());
            }

            fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
                let mut bytes = [0; size_of::<Self>()];
                bytes.copy_from_slice(from.bytes(size_of::<Self>())?);
                Ok(Self::from_le_bytes(bytes))
            }
        }
    )*};
}

macro_rules! tuples {
    ($(($($index:tt $part:ident),*))*) => {$(
        impl<$($part: Value),*> Value for ($($part,)*) {
            fn write(self, out: &mut Writer<'_>) {
                $(out.put(self.$index);)*
            }

            fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
                Ok(($(from.get::<$part>()?,)*))
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, i32, f32);
tuples!((0 A, 1 B) (0 A, 1 B, 2 C) (0 A, 1 B, 2 C, 3 D) (0 A, 1 B, 2 C, 3 D, 4 E));

impl Value for bool {
    fn write(self, out: &mut Writer<'_>) {
        out.put(u8::from(self));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(from.get::<u8>()? != 0)
    }
}

impl<T: Value> Value for Option<T> {
    fn write(self, out: &mut Writer<'_>) {
        out.put(self.is_some());
        self.into_iter().for_each(|value| out.put(value));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        from.get::<bool>()?.then(|| from.get()).transpose()
    }
}

impl Value for Size {
    fn write(self, out: &mut Writer<'_>) {
        out.put(self.get());
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        from.get().map(Self::new)
    }
}

impl Value for Point {
    fn write(self, out: &mut Writer<'_>) {
        out.put((self.x, self.y));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        from.get::<(f32, f32)>().map(Self::from)
    }
}

impl Value for View {
    fn write(self, out: &mut Writer<'_>) {
        out.put(match self.shape() {
            Shape::None => (0_u8, 0.0, 0.0),
            Shape::Rect { w, h } => (1, w, h),
            Shape::Circle { radius } => (2, radius, 0.0),
            Shape::Cone { radius, angle } => (3, radius, angle),
            Shape::Cells { range } => (4, range, 0.0),
            Shape::Sphere { radius } => (5, radius, 0.0),
            Shape::Polygon { .. } => (6, 0.0, 0.0),
        });
        out.put((self.band(), self.band_angle(), self.offset()));
        out.put((self.height(), self.line_of_sight()));
        out.put(self.peek());
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        let view = match from.get()? {
            (0_u8, _, _) => Self::none(),
            (1, w, h) => Self::rect(w, h),
            (2, radius, _) => Self::circle(radius),
            (3, radius, angle) => Self::cone(radius, angle),
            (4, range, _) => Self::cells(range),
            (5, radius, _) => Self::sphere(radius),
            (6, ..) => Self::polygon(),
            _ => return Err(damaged("a view has an unknown shape")),
        };
        let (band, band_angle, Point { x, y }) = from.get()?;
        let view = view.with_band(band).with_band_angle(band_angle).with_offset(x, y);
        let (height, line_of_sight): (Option<f32>, _) = from.get()?;
        Ok(view
            .with_height(height)
            .with_line_of_sight(line_of_sight)
            .with_peek(from.get_since(1, None)?))
    }
}

impl Value for Rules {
    fn write(self, out: &mut Writer<'_>) {
        out.put((self.layers, self.detects, self.linger, self.group_sight, self.diffs));
        out.put((self.max_enters, self.max_visible, self.max_updates));
        out.put((self.dwell, self.sensor, self.detects_within));
        out.put(self.tiers().len() as u8);
        self.tiers().iter().for_each(|tier| out.put((tier.beyond, tier.every)));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        let mut rules = Self::new();
        (rules.layers, rules.detects, rules.linger, rules.group_sight, rules.diffs) = from.get()?;
        (rules.max_enters, rules.max_visible, rules.max_updates) = from.get()?;
        (rules.dwell, rules.sensor) = from.get_since(1, (0, false))?;
        rules.detects_within = from.get_since(2, Size::NONE)?;
        (0..from.get::<u8>()?)
            .try_fold(rules, |rules, _| Ok(rules.with_tier(from.get()?, from.get()?)))
    }
}

impl Value for Traits {
    fn write(self, out: &mut Writer<'_>) {
        out.put((self.owner, self.group, self.layers, self.stealth, self.radius));
        out.put((self.seen_from, self.priority, self.global, self.watch_events, self.rules));
        out.put((self.seen_within, self.update_every));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        let (owner, group, layers, stealth, radius) = from.get()?;
        let (seen_from, priority, global, watch_events, rules) = from.get()?;
        let (seen_within, update_every) = (from.get_since(1, Size::NONE)?, from.get_since(2, 1)?);
        Ok(Self {
            owner,
            group,
            layers,
            stealth,
            radius,
            seen_from,
            seen_within,
            update_every,
            priority,
            global,
            watch_events,
            rules,
        })
    }
}

impl Value for Config {
    fn write(self, out: &mut Writer<'_>) {
        out.put((self.cell().w(), self.cell().h(), self.default_view()));
        out.put((self.max_entities() as u32, self.max_pairs() as u32));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        let (w, h, default_view) = from.get()?;
        let (entities, pairs): (u32, u32) = from.get()?;
        let config = Self::new().with_cell(CellSize::new(w, h)?).with_default_view(default_view);
        Ok(config.with_max_entities(entities as usize).with_max_pairs(pairs as usize))
    }
}

impl Value for WallLayout {
    fn write(self, out: &mut Writer<'_>) {
        out.put((self.columns(), self.rows(), self.tile(), self.origin()));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Error> {
        let (columns, rows, tile, Point { x, y }) = from.get()?;
        Ok(Self::new(columns, rows, tile).with_origin(x, y))
    }
}

/// The bits that stand for the flags of a visible pair. The ticks are in the bits below [`DWELLING`].
const PAIR_FLAGS: [(u32, PairState); 3] =
    [(1 << 31, PairState::LINGERING), (1 << 30, PairState::DUE), (1 << 29, PairState::OWED)];
/// The target is not visible. If it need not dwell again, every bit of its ticks is set.
const DWELLING: u32 = 1 << 27;

pub(super) fn encode_state(state: PairState) -> u32 {
    let flags = PAIR_FLAGS.iter().filter(|(_, flag)| state.contains(*flag)).map(|(bit, _)| bit);
    match (state.contains(PairState::VISIBLE), state.contains(PairState::OWED)) {
        (true, _) => flags.sum::<u32>() | u32::from(state.ticks()),
        (false, true) => 2 * DWELLING - 1,
        (false, false) => DWELLING | u32::from(state.ticks()),
    }
}

/// `None` if no pair can have these bits.
pub(super) fn decode_state(bits: u32) -> Option<PairState> {
    let flags = PAIR_FLAGS.iter().filter(|(bit, _)| bits & bit != 0).map(|(_, flag)| *flag);
    let ticks = u16::try_from(bits % DWELLING);
    match (bits / DWELLING, ticks) {
        (1, Ok(0)) => None,
        (1, Ok(ticks)) => Some(PairState::empty().with_ticks(ticks)),
        (1, Err(_)) => Some(PairState::OWED),
        (high, _) if high % 4 != 0 => None,
        _ => Some(
            flags.fold(PairState::VISIBLE, PairState::union).with_ticks(ticks.unwrap_or(u16::MAX)),
        ),
    }
}
