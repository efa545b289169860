//! Records, and the reply in which a server sends some.

use anyhow::{Context, Result, ensure};

const MAGIC: &[u8; 4] = b"AOIP";
const FORMAT: u32 = 1;

/// One tick. It has a step, an image or both, and the other is empty.
#[derive(Clone, Default)]
pub struct Record {
    pub tick: u64,
    /// Since 1970, by the server's clock.
    pub millis: i64,
    /// It leads from the tick before to this one.
    pub step: Vec<u8>,
    /// Of the world after this tick.
    pub image: Vec<u8>,
}

impl Record {
    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.step.capacity() + self.image.capacity()
    }
}

pub struct Reply {
    pub epoch: u32,
    /// The world's last tick, which the records may not reach.
    pub last_tick: u64,
    /// Of ticks in a row.
    pub records: Vec<Record>,
}

impl Reply {
    pub fn write<'a>(
        epoch: u32,
        last_tick: u64,
        records: impl Iterator<Item = &'a Record>,
    ) -> Vec<u8> {
        let mut bytes =
            [&MAGIC[..], &FORMAT.to_le_bytes(), &epoch.to_le_bytes(), &last_tick.to_le_bytes()]
                .concat();
        for Record { tick, millis, step, image } in records {
            bytes.extend(
                [*tick, *millis as u64, step.len() as u64, image.len() as u64]
                    .map(u64::to_le_bytes)
                    .as_flattened(),
            );
            bytes.extend_from_slice(step);
            bytes.extend_from_slice(image);
        }
        bytes
    }

    pub fn read(bytes: &[u8]) -> Result<Self> {
        let mut rest = bytes.strip_prefix(MAGIC).context("that is no answer of an aoi-server")?;
        let format = u32::from_le_bytes(take(&mut rest)?);
        ensure!(format == FORMAT, "the server sends format {format}, which needs a later release");
        let (epoch, last_tick) =
            (u32::from_le_bytes(take(&mut rest)?), u64::from_le_bytes(take(&mut rest)?));
        let mut records = Vec::new();
        while !rest.is_empty() {
            let [tick, millis, step, image] =
                [(); 4].map(|()| take(&mut rest).map(u64::from_le_bytes));
            let [step, image] =
                [step?, image?].map(|len| rest.split_off(..len as usize).context(CUT_SHORT));
            records.push(Record {
                tick: tick?,
                millis: millis? as i64,
                step: step?.into(),
                image: image?.into(),
            });
        }
        Ok(Self { epoch, last_tick, records })
    }
}

const CUT_SHORT: &str = "the server's answer is cut short";

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    Ok(bytes.split_off(..N).context(CUT_SHORT)?.try_into()?)
}
