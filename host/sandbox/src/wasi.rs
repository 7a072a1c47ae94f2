//! WASI with nothing behind it but a log, a recorded clock and seeded randomness.

use crate::PluginError;
use bucle_core::{Limit, Size, lock};
use rand::{SeedableRng, rngs::ChaCha20Rng};
use sha2::{Digest, Sha256};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtx};

pub fn context(log: &Log, clock: &Clock, seed: &str, max_call_size: Size) -> WasiCtx {
    // A named algorithm, because traces must replay on every later release.
    let stream = |purpose: &str| ChaCha20Rng::from_seed(Sha256::digest(format!("{seed}/{purpose}")).into());
    let hash_seed = Sha256::digest(seed).iter().fold(0, |seed: u128, byte| seed << 8 | u128::from(*byte));
    let mut builder = WasiCtx::builder();
    builder
        .stdout(log.clone())
        .stderr(log.clone())
        .wall_clock(clock.clone())
        .monotonic_clock(clock.clone());
    builder
        .secure_random(stream("secure"))
        .insecure_random(stream("insecure"))
        .insecure_random_seed(hash_seed);
    builder
        .max_random_size(max_call_size.0)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .build()
}

/// What a guest logs or prints during one call.
#[derive(Clone)]
pub struct Log {
    written: Arc<Mutex<Vec<u8>>>,
    most: Size,
}

impl Log {
    pub fn new(most: Size) -> Self {
        Self { written: Arc::default(), most }
    }

    pub fn append(&self, bytes: &[u8]) -> Result<(), PluginError> {
        let mut written = lock(&self.written);
        if (written.len() + bytes.len()) as u64 > self.most.0 {
            return Err(PluginError::limit("its log", self.most, Limit::MaxLogSize));
        }
        written.extend_from_slice(bytes);
        Ok(())
    }

    pub fn take(&self) -> String {
        bucle_core::text::printable(&String::from_utf8_lossy(&std::mem::take(&mut *lock(&self.written))))
            .trim()
            .to_owned()
    }
}

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        // Only WASI 0.3 uses this, and it is not linked.
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}

impl OutputStream for Log {
    fn write(&mut self, bytes: tokio_util::bytes::Bytes) -> StreamResult<()> {
        self.append(&bytes).map_err(|fault| StreamError::Trap(fault.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

/// After this many readings in one call, time advances by a fixed amount, so that a busy loop cannot flood a trace.
const REAL_READINGS: usize = 1000;
const FIXED_ADVANCE_NS: u64 = 1000;

#[derive(Default)]
struct Readings {
    recorded: Option<VecDeque<u64>>,
    read: Vec<u64>,
    latest: u64,
}

/// Nanoseconds since 1970, never going back. It serves as both of WASI's clocks.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<Readings>>);

impl Clock {
    /// With `recorded`, the next call gets those readings in place of real ones.
    pub fn load(&self, recorded: Option<Vec<u64>>) {
        lock(&self.0).recorded = recorded.map(VecDeque::from);
    }

    pub fn take(&self) -> Vec<u64> {
        std::mem::take(&mut lock(&self.0).read)
    }

    fn read(&self) -> u64 {
        let cursor = &mut *lock(&self.0);
        let reading = match &mut cursor.recorded {
            _ if cursor.read.len() >= REAL_READINGS => None,
            Some(recorded) => recorded.pop_front(),
            None => Some(cursor.latest.max(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64)),
        };
        cursor.read.extend(reading);
        cursor.latest = reading.unwrap_or(cursor.latest.saturating_add(FIXED_ADVANCE_NS));
        cursor.latest
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.read())
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.read()
    }
}
