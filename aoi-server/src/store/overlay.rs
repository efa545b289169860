//! A file that seems to take writes, and is never changed.

use std::fmt::Debug;
use std::io::{self, Read, Seek, SeekFrom};

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct Overlay<F>(Mutex<State<F>>);

#[derive(Debug)]
struct State<F> {
    file: F,
    len: u64,
    /// Where and what, in order. A repair writes only a few pages.
    writes: Vec<(u64, Vec<u8>)>,
}

impl<F: Seek> Overlay<F> {
    pub fn new(mut file: F) -> io::Result<Self> {
        match file.seek(SeekFrom::End(0))? {
            0 => Err(io::Error::other("it is empty")),
            len => Ok(Self(Mutex::new(State { file, len, writes: Vec::new() }))),
        }
    }
}

impl<F: Read + Seek + Debug + Send + 'static> StorageBackend for Overlay<F> {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let State { file, writes, .. } = &mut *self.0.lock();
        out.fill(0);
        file.seek(SeekFrom::Start(offset))?;
        io::copy(&mut file.take(out.len() as u64), &mut &mut *out)?;
        for (at, bytes) in writes.iter() {
            let (start, end) =
                (offset.max(*at), (offset + out.len() as u64).min(at + bytes.len() as u64));
            if start < end {
                let shared = |from: u64| (start - from) as usize..(end - from) as usize;
                out[shared(offset)].copy_from_slice(&bytes[shared(*at)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.lock().len = len;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.lock().writes.push((offset, data.to_vec()));
        Ok(())
    }
}
