//! The only ways in which release 1's tests are not run as they were. The suite prints each.

/// A change to a test that expects a wrong result, which has since been corrected.
pub struct Correction {
    /// From the root of release 1.
    pub file: &'static str,
    /// It must occur exactly once in the file.
    pub old: &'static str,
    pub new: &'static str,
    pub why: &'static str,
}

pub const CORRECTIONS: &[Correction] = &[Correction {
    file: "aoi-core/tests/model/oracle.rs",
    old: "[at.x - origin.x, at.y - origin.y].map(|value| f64::from(value / layout.tile()))",
    new: "let [x, y] = [at.x - origin.x, at.y - origin.y].map(|it| f64::from(it / layout.tile()));
        let by = |at: f64, sign: f64| if at.fract() == 0.0 { at + sign / 1_048_576.0 } else { at };
        let tries = [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];
        let tries = tries.map(|(right, up)| [by(x, right), by(y, up)]);
        let is_wall = |at: &[f64; 2]| {
            self.walls.iter().any(|&(x, y)| at.map(f64::floor) == [x, y].map(f64::from))
        };
        tries.into_iter().find(|at| !is_wall(at)).unwrap_or(tries[0])",
    why: "an entity on a wall's face stands in the open tile beside it, and does not see through",
}, Correction {
    file: "tests/e2e/files.rs",
    old: r#"CLEAN.replace("x,y", "lon,lat")"#,
    new: r#"CLEAN.replace("x,y", "across,along")"#,
    why: "a trace in longitude and latitude is now read, rather than refused",
}];

/// Rust tests that check no promise to a program, each with the reason.
pub const LEFT_OUT: &[(&str, &str)] = &[(
    "the_saved_openapi_document_is_the_one_served",
    "the document may grow, so it is checked for losses instead",
)];
