//! The memory that a dictionary's tables take outside the allocator.

/// The bytes of this process that are marked for huge pages.
#[cfg(target_os = "linux")]
pub fn mapped_bytes() -> usize {
    use procfs::process::{Process, VmFlags};
    let maps = Process::myself().and_then(|process| process.smaps()).expect("this process's mappings");
    let huge = maps.iter().filter(|map| map.extension.vm_flags.contains(VmFlags::HG));
    huge.map(|map| (map.address.1 - map.address.0) as usize).sum()
}

#[cfg(not(target_os = "linux"))]
pub fn mapped_bytes() -> usize {
    0
}
