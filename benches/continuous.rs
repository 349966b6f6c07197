//! How well parameters are found off the grid.

fn main() {}
