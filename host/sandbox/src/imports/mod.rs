//! The host's side of each imported function.

mod action;
mod computer;
mod delegation;
mod memory;
mod model;
mod outflow;
mod page;
mod run;

use super::bindings::browser;
use bucle_core::Rect;

pub use delegation::{Delegation, Errand};

pub struct PageHandle;

fn rect_of(Rect { x, y, width, height }: Rect) -> browser::Rect {
    browser::Rect { x, y, width, height }
}

/// JSON has no infinities and no NaN. This lies outside every page instead.
fn finite(number: f64) -> f64 {
    if number.is_finite() { number } else { -1.0 }
}

/// Methods that read a value out of the `$held` behind a `$resource` handle, and the resource's `drop`.
macro_rules! getters {
    ($resource:ty, $held:ty, |$it:ident| { $($name:ident -> $type:ty = $value:expr;)* }) => {
        $(async fn $name(&mut self, handle: Resource<$resource>) -> Result<$type> {
            let $it = &*self.get::<$held>(&handle)?;
            Ok($value)
        })*

        async fn drop(&mut self, handle: Resource<$resource>) -> Result<()> {
            self.release(handle)
        }
    };
}

use getters;
