//! Published spatial indexes, each through its fastest calls.

use std::ops::ControlFlow;

use flat_spatial::grid::GridHandle;
use kiddo::{Chebyshev, ImmutableKdTree, SquaredEuclidean};
use parry2d::bounding_volume::Aabb;
use parry2d::partitioning::{Bvh, BvhBuildStrategy, BvhNode, BvhWorkspace, TraversalAction};
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};
use slotmapd::Key;
use static_aabb2d_index::{StaticAABB2DIndex, StaticAABB2DIndexBuilder};

use super::rescan::{Index, query_box, query_reach};
use crate::herd::{Herd, Sight, Xy};
use crate::load::Motion;

pub struct FlatSpatial {
    grid: flat_spatial::Grid<(), Xy>,
    handles: Vec<GridHandle>,
}

impl Index for FlatSpatial {
    fn new(herd: &Herd, cell: f32) -> Self {
        let mut grid = flat_spatial::Grid::new(cell as i32);
        let handles = herd.positions.iter().map(|&at| grid.insert(at, ())).collect();
        Self { grid, handles }
    }

    fn update(&mut self, herd: &Herd) {
        for &id in &herd.movers {
            self.grid.set_position(self.handles[id as usize], herd.positions[id as usize]);
        }
        self.grid.maintain();
    }

    #[inline]
    fn near(&mut self, _: &Herd, from: Xy, sight: Sight, mut visit: impl FnMut(u32, Xy)) {
        let (min, max) = query_box(from, sight);
        // Handles count from 1 in the order of insertion, which saves looking up the id.
        self.grid
            .query_visitor(min, max, |(handle, at)| visit(handle.data().as_ffi() as u32 - 1, at));
    }
}

pub struct StaticAabb {
    index: StaticAABB2DIndex<f32>,
    stack: Vec<usize>,
}

impl Index for StaticAabb {
    fn new(herd: &Herd, node_size: f32) -> Self {
        let mut builder =
            StaticAABB2DIndexBuilder::new_with_node_size(herd.positions.len(), node_size as usize);
        for &[x, y] in &herd.positions {
            builder.add(x, y, x, y);
        }
        Self { index: builder.build().expect("all were added"), stack: Vec::new() }
    }

    fn update(&mut self, herd: &Herd) {
        self.index = Self::new(herd, self.index.node_size() as f32).index;
    }

    #[inline]
    fn near(&mut self, herd: &Herd, from: Xy, sight: Sight, mut visit: impl FnMut(u32, Xy)) {
        let (min, max) = query_box(from, sight);
        let mut visit = |id: usize| visit(id as u32, herd.positions[id]);
        self.index.visit_query_with_stack(
            min[0],
            min[1],
            max[0],
            max[1],
            &mut visit,
            &mut self.stack,
        );
    }
}

/// It is kept up as Rapier's broad phase does: each leaf has a margin, and the tree is refitted and improved a
/// little at each tick.
pub struct Parry {
    tree: Bvh,
    workspace: BvhWorkspace,
    margin: f32,
}

impl Parry {
    fn leaf(at: Xy) -> Aabb {
        Aabb::new(at.into(), at.into())
    }
}

impl Index for Parry {
    fn new(herd: &Herd, margin: f32) -> Self {
        let leaves = herd.positions.iter().map(|&at| Self::leaf(at)).enumerate();
        Self {
            tree: Bvh::from_iter(BvhBuildStrategy::Binned, leaves),
            workspace: BvhWorkspace::default(),
            margin,
        }
    }

    fn update(&mut self, herd: &Herd) {
        // Refitting would leave a tree in which every box covers the map.
        if herd.load.motion == Motion::Teleport {
            return *self = Self::new(herd, self.margin);
        }
        for &id in &herd.movers {
            self.tree.insert_or_update_partially(
                Self::leaf(herd.positions[id as usize]),
                id,
                self.margin,
            );
        }
        self.tree.optimize_incremental(&mut self.workspace);
        self.tree.refit(&mut self.workspace);
    }

    #[inline]
    fn near(&mut self, herd: &Herd, from: Xy, sight: Sight, mut visit: impl FnMut(u32, Xy)) {
        let (min, max) = query_box(from, sight);
        let query = BvhNode::leaf(Aabb::new(min.into(), max.into()), 0);
        self.tree.traverse(|node| {
            if !node.intersects(&query) {
                return TraversalAction::Prune;
            }
            node.leaf_data().into_iter().for_each(|id| visit(id, herd.positions[id as usize]));
            TraversalAction::Continue
        });
    }
}

pub struct Kiddo<const D: usize>(ImmutableKdTree<f32, D>);

impl<const D: usize> Index<D> for Kiddo<D> {
    fn new(herd: &Herd, _: f32) -> Self {
        Self(ImmutableKdTree::new_from_slice(herd.points()).expect("the points are finite"))
    }

    fn update(&mut self, herd: &Herd) {
        *self = Self::new(herd, 0.0);
    }

    #[inline]
    fn near(
        &mut self,
        herd: &Herd,
        from: [f32; D],
        sight: Sight,
        mut visit: impl FnMut(u32, [f32; D]),
    ) {
        let (query, reach) = (self.0.query(&from), query_reach(sight));
        let mut visit = |id: u32| visit(id, herd.points()[id as usize]);
        if sight.round {
            query
                .within::<SquaredEuclidean<f32>>(reach * reach)
                .unsorted()
                .visit(|found| visit(found.item));
        } else {
            query.within::<Chebyshev<f32>>(reach).unsorted().visit(|found| visit(found.item));
        }
    }
}

pub struct Rstar<const D: usize> {
    tree: RTree<GeomWithData<[f32; D], u32>>,
    filed_at: Vec<[f32; D]>,
}

impl<const D: usize> Index<D> for Rstar<D> {
    fn new(herd: &Herd, _: f32) -> Self {
        let points = herd.points().iter().zip(0..).map(|(&at, id)| GeomWithData::new(at, id));
        Self { tree: RTree::bulk_load(points.collect()), filed_at: herd.points().to_vec() }
    }

    fn update(&mut self, herd: &Herd) {
        if herd.movers.len() > herd.positions.len() / 10 {
            return *self = Self::new(herd, 0.0);
        }
        for &id in &herd.movers {
            let at = herd.points()[id as usize];
            self.tree.remove(&GeomWithData::new(
                std::mem::replace(&mut self.filed_at[id as usize], at),
                id,
            ));
            self.tree.insert(GeomWithData::new(at, id));
        }
    }

    #[inline]
    fn near(
        &mut self,
        _: &Herd,
        from: [f32; D],
        sight: Sight,
        mut visit: impl FnMut(u32, [f32; D]),
    ) {
        let (min, max) = query_box(from, sight);
        let _ = self.tree.locate_in_envelope_int(AABB::from_corners(min, max), |point| {
            visit(point.data, *point.geom());
            ControlFlow::<()>::Continue(())
        });
    }
}
