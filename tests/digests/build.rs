//! Puts the program in the board's RAM, behind the device tree that QEMU writes at its start.

fn main() {
    println!("cargo::rustc-link-arg-bins=--image-base=0x40200000");
}
