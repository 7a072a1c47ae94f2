//! `computer-use`, and the three vendors' APIs.

mod actions;
mod client;
pub mod endpoint;
mod guards;

use crate::support::Site;

/// A button in the middle of the screen, a form above it, and a link below.
fn shop() -> Site {
    let at = |y| format!("style='position:absolute;left:600px;top:{y}px;width:80px;height:60px'");
    let front = format!(
        "<form onsubmit=\"hit('sent '+a.value+'|'+b.value); return false\"><input id=a {}><input id=b type=password {}><button hidden></button></form>\
         <button onclick=hit('bought') {}>Pay now</button><a href=/two {}>On</a>",
        at(100),
        at(200),
        at(420),
        at(600)
    );
    Site::new(front).page("/two", "<script>hit('two'); onclick = () => hit('on two')</script>Two")
}
