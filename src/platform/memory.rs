//! Has Linux map a large block in one step. Page by page, that is half the cost of reading git's index.

use std::alloc::{GlobalAlloc, Layout, System};

use rustix::mm::{Advice, madvise};

const LARGE: usize = 256 << 10;

#[global_allocator]
static ALLOCATOR: Prefaulting = Prefaulting;

struct Prefaulting;

// SAFETY: every block is the system allocator's.
unsafe impl GlobalAlloc for Prefaulting {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        let block = unsafe { System.alloc(layout) };
        if layout.size() >= LARGE && !block.is_null() {
            let skipped = block.align_offset(rustix::param::page_size());
            let (start, length) = (
                block.wrapping_add(skipped),
                layout.size().saturating_sub(skipped),
            );
            // SAFETY: these pages are the block's, and keep their content. Where an old kernel
            // refuses, each is mapped when it is first used.
            let _ = unsafe { madvise(start.cast(), length, Advice::LinuxPopulateWrite) };
        }
        block
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}
