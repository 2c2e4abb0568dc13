//! Spreads work over the cores.

/// To be called before parallel work. The calling thread then works too, instead of waking
/// another and sleeping.
pub fn join_the_pool() {
    if rayon::current_thread_index().is_some() {
        return;
    }
    // Even on one core there is a second thread, for work that comes from outside the pool.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // The global pool waits for its threads to start. Without that pause Linux often leaves them on this core.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(cores.max(2))
        .use_current_thread();
    // This fails only if there is a pool already.
    let _ = pool.build_global();
}

/// Runs `there` on another core while `here`, which need not be `Send`, runs on this one.
pub fn side_by_side<T: Send, H>(
    there: impl FnOnce() -> T + Send,
    here: impl FnOnce() -> H,
) -> (T, H) {
    let mut result = None;
    let own = rayon::in_place_scope(|scope| {
        scope.spawn(|_| result = Some(there()));
        here()
    });
    (result.expect("a scope waits for its work"), own)
}
