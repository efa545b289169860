//! Prints what the board must print.

fn main() -> Result<(), aoi_core::Error> {
    aoi_arm::play_all(|line| println!("{line}"))
}
