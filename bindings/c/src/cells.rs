//! Windows of cells, for streaming the chunks of a map.

use aoi_core::{Cell, CellWindow};

use crate::items::AoiCell;
use crate::pointers::{Out, array};
use crate::status::{AOI_FULL, AoiStatus, Failure};
use crate::world::{AoiWorld, call};

/// A window may be 2^32 cells on a side, so a list of them needs a limit.
const MOST_CELLS: usize = 1 << 22;

/// The cells between two corner cells, which both belong to it. This struct never grows.
#[repr(C)]
pub struct AoiCellWindow {
    pub x0: i32,
    pub y0: i32,
    pub x1: i32,
    pub y1: i32,
}

impl AoiCellWindow {
    fn window(&self) -> CellWindow {
        CellWindow::new(Cell::new(self.x0, self.y0), Cell::new(self.x1, self.y1))
    }
}

/// The cells that a view of the shape AOI_SHAPE_CELLS covers from (x, y), grown by `band`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_cell_window(
    world: *mut AoiWorld,
    x: f32,
    y: f32,
    range: f32,
    band: f32,
    window: *mut AoiCellWindow,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let CellWindow { min, max } = world.core.config().cell().window((x, y), range, band)?;
            Out::new(window)?.set(AoiCellWindow { x0: min.x, y0: min.y, x1: max.x, y1: max.y });
            Ok(())
        })
    }
}

/// The cells of `window`, row by row, less those of `without` unless that is null. More than 2^22
/// are refused. They last until the next `aoi_cells`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aoi_cells(
    world: *mut AoiWorld,
    window: *const AoiCellWindow,
    without: *const AoiCellWindow,
    cells: *mut *const AoiCell,
    count: *mut usize,
) -> AoiStatus {
    unsafe {
        call(world, |world| {
            let (cells, count) = (Out::new(cells)?, Out::new(count)?);
            let window = array("window", window, 1)?[0].window();
            let all: &mut dyn Iterator<Item = Cell> =
                match array("without", without, usize::from(!without.is_null()))? {
                    [without] => &mut window.difference(without.window()),
                    _ => &mut window.cells(),
                };
            let found: Vec<_> =
                all.take(MOST_CELLS + 1).map(|Cell { x, y }| AoiCell { x, y }).collect();
            if found.len() > MOST_CELLS {
                return Err(Failure(AOI_FULL, format!("a list holds at most {MOST_CELLS} cells")));
            }
            world.cells = found;
            cells.set(world.cells.as_ptr());
            count.set(world.cells.len());
            Ok(())
        })
    }
}
