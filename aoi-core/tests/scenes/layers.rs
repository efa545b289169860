//! The layers that work without a world.

use aoi_core::{
    Cell, CellSize, CellWindow, Error, InlineGrid, InlineViewPool, InlineViewportDiff, PoolHooks,
    Rect, Seen, is_visible,
};

const VIEWPORT: Rect = Rect::new(0.0, 0.0, 100.0, 100.0);

#[test]
fn the_band_keeps_a_point_and_admits_none() {
    let test = |x, was_visible| is_visible((x, 50.0), VIEWPORT, 10.0, was_visible);
    assert_eq!([test(105.0, true), test(105.0, false)], [true, false]);
    assert_eq!([test(120.0, true), test(120.0, false)], [false, false]);
    assert_eq!([test(100.0, false), test(110.0, true)], [true, true]);
}

#[test]
fn the_standalone_diff_gives_enters_leaves_and_the_new_set() {
    let positions = [(1, (50.0, 50.0)), (2, (200.0, 50.0)), (3, (20.0, 20.0))];
    let diff = InlineViewportDiff::<4>::new(&[2, 1], positions, VIEWPORT, 10.0).unwrap();
    assert_eq!([diff.enter(), diff.leave(), diff.visible()], [&[3][..], &[2], &[1, 3]]);
    let unplaced = InlineViewportDiff::<4>::new(&[1, 9], positions, VIEWPORT, 10.0).unwrap();
    assert_eq!(unplaced.leave(), [9]);
    assert!(matches!(
        InlineViewportDiff::<1>::new(&[], positions, VIEWPORT, 0.0),
        Err(Error::Full { .. })
    ));
}

#[test]
fn the_grid_follows_adds_moves_and_removals() {
    let mut grid = InlineGrid::<40>::inline(CellSize::new(10.0, 4.0).unwrap());
    let (mut rng, mut cells) = (fastrand::Rng::with_seed(1), [None; 40]);
    for _ in 0..3_000 {
        let (id, x, y) = (rng.usize(..40), rng.i32(-60..60), rng.i32(-60..60));
        let (point, cell) = ((x as f32, y as f32), Cell::new(x.div_euclid(10), y.div_euclid(4)));
        if rng.u8(..4) == 0 {
            assert_eq!(grid.remove(id as u64).is_ok(), cells[id].take().is_some());
        } else {
            grid.insert(id as u64, point).unwrap();
            cells[id] = Some(cell);
        }
        assert_eq!(grid.cell_of(id as u64), cells[id]);

        let window = grid.window(point, 9.0, 0.0).unwrap();
        assert_eq!(
            window,
            CellWindow::new(Cell::new(cell.x - 1, cell.y - 2), Cell::new(cell.x + 1, cell.y + 2))
        );
        let mut visits = [0; 40];
        grid.for_each_in(window, |id, _| visits[id as usize] += 1);
        assert_eq!(
            visits,
            cells.map(|cell| u8::from(cell.is_some_and(|cell| window.contains(cell))))
        );
    }
}

/// Numbers its objects, up to a stock, and logs every call.
struct Workshop {
    stock: std::ops::Range<u32>,
    log: Vec<String>,
}

impl PoolHooks for Workshop {
    type Object = u32;

    fn make(&mut self, _tag: u32) -> Option<u32> {
        self.stock.next()
    }

    fn activate(&mut self, object: &mut u32, entity: &Seen) {
        self.log.push(format!("{object} shows {}", entity.id));
    }

    fn park(&mut self, object: &mut u32) {
        self.log.push(format!("{object} parks"));
    }
}

#[test]
fn the_pool_reuses_objects_and_shrugs_off_mistakes() {
    let (mut pool, mut hooks) =
        (InlineViewPool::<u32, 4>::new(), Workshop { stock: 0..2, log: Vec::new() });
    let entered =
        [20, 10, 20, 30].map(|id| pool.enter(&Seen::new(id, (0.0, 0.0)), &mut hooks).copied());
    assert_eq!(entered, [Some(0), Some(1), Some(0), None]);
    assert_eq!([30, 20, 20].map(|id| pool.leave(id, &mut hooks)), [false, true, false]);
    pool.enter(&Seen::new(5, (0.0, 0.0)), &mut hooks);
    assert_eq!(hooks.log, ["0 shows 20", "1 shows 10", "0 parks", "0 shows 5"]);
    assert!(pool.active().eq([(5, &0), (10, &1)]));
}

#[test]
fn a_full_pool_trades_a_parked_object_for_one_of_another_tag() {
    let (mut pool, mut hooks) =
        (InlineViewPool::<u32, 2>::new(), Workshop { stock: 0..9, log: Vec::new() });
    let mut world = crate::scene();
    for (id, tag) in [(2, 0), (3, 0), (4, 7)] {
        world.insert(id, aoi_core::Entity::at(1.0, 0.0).with_tag(tag)).unwrap();
        world.tick(|diff| pool.apply(&diff, &mut hooks));
    }
    assert_eq!(
        ([2, 3, 4].map(|id| pool.get(id)), pool.parked_len()),
        ([Some(&0), Some(&1), None], 0)
    );
    world.remove(2).unwrap();
    world.tick(|diff| pool.apply(&diff, &mut hooks));
    assert_eq!(pool.parked_len(), 1);
    pool.enter(&world.seen(4).unwrap(), &mut hooks);
    *pool.get_mut(3).unwrap() = 8;
    assert!(pool.active().eq([(3, &8), (4, &2)]) && pool.parked_len() == 0);
}

#[test]
fn a_difference_of_windows_has_the_cells_of_one_that_the_other_lacks() {
    use aoi_core::{Cell, CellWindow};
    let mut rng = fastrand::Rng::with_seed(1);
    let all = || (-3..=3).flat_map(|y| (-3..=3).map(move |x| Cell::new(x, y)));
    for _ in 0..500 {
        let mut corner = || Cell::new(rng.i32(-3..=3), rng.i32(-3..=3));
        let [a, b] = [(); 2].map(|()| CellWindow::new(corner(), corner()));
        assert!(a.cells().eq(all().filter(|&cell| a.contains(cell))));
        assert!(a.difference(b).eq(a.cells().filter(|&cell| !b.contains(cell))), "{a:?} {b:?}");
    }
}
