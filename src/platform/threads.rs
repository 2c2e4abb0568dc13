//! Spreads work over the cores.

use super::OrLog;
/// To be called before parallel work. The calling thread then works too, instead of waking
/// another and sleeping.
pub fn join_a_pool() {
    if rayon::current_thread_index().is_none() {
        // Unlike the global pool, this one is not waited for. It lasts as long as the process.
        let pool = rayon::ThreadPoolBuilder::new().use_current_thread().build();
        std::mem::forget(pool.or_log());
    }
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
