//! Prints the scene's digest on the host's heap world and vector path, for each number of walkers given.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for walkers in std::env::args().skip(1) {
        println!("digest {}", aoi_firmware::play(&mut aoi_core::World::new(), walkers.parse()?)?);
    }
    Ok(())
}
