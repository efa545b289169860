//! Prints what the board and C# must print.

fn main() -> Result<(), aoi_core::Error> {
    aoi_digests::play_all(|line| println!("{line}"))
}
