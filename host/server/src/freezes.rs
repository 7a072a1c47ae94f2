//! Notices that this process has stood still, as in a paused virtual machine. Its runs may have been given up
//! meanwhile, so an action that was under way must not go on.

use super::store::LEASE_TIME;
use bucle_core::{Code, Ending, lock};
use std::sync::{LazyLock, Mutex, Once};
use std::task::Poll;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(500);
/// The last sign of life may have been sent a few seconds before it began.
const LONGEST_STALL: Duration = LEASE_TIME.saturating_sub(Duration::from_secs(5));

/// The last tick, and how many freezes there have been.
static CLOCK: LazyLock<Mutex<(Instant, u64)>> = LazyLock::new(|| Mutex::new((Instant::now(), 0)));

fn tick() -> u64 {
    let (last, freezes) = &mut *lock(&CLOCK);
    *freezes += u64::from(last.elapsed() > LONGEST_STALL);
    *last = Instant::now();
    *freezes
}

/// It has no waker, and is to be polled before the run each time that something else wakes that.
pub fn frozen() -> impl Future<Output = Ending> + Send {
    // A thread of its own goes on ticking however busy the runtime is.
    static TICKER: Once = Once::new();
    TICKER.call_once(|| {
        std::thread::spawn(|| {
            loop {
                tick();
                std::thread::sleep(TICK);
            }
        });
    });
    let before = tick();
    std::future::poll_fn(move |_| match tick() == before {
        true => Poll::Pending,
        false => Poll::Ready(Code::Interrupted.because("the machine that ran it stood still for too long")),
    })
}
