//! Phones and tablets, as far as a screen's size and a user agent make one.

const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) \
    Version/18.0 Mobile/15E148 Safari/604.1";
const IPAD: &str = "Mozilla/5.0 (iPad; CPU OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) \
    Version/18.0 Mobile/15E148 Safari/604.1";
const ANDROID: &str =
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Mobile Safari/537.36";

#[derive(Clone, Copy)]
pub struct Device {
    pub viewport: (u32, u32),
    pub user_agent: &'static str,
}

/// Goes by the family, so that Playwright's names, such as `iPhone 15`, are taken.
pub fn device(name: &str) -> Result<Device, String> {
    let name = name.to_lowercase();
    let ((width, height), user_agent) = match name.split(' ').next().unwrap_or_default() {
        "iphone" => ((393, 659), IPHONE),
        "ipad" => ((810, 1080), IPAD),
        "pixel" | "galaxy" | "android" => ((412, 839), ANDROID),
        _ => return Err("name an iPhone, iPad, Pixel or Galaxy, or give --viewport and --user-agent".into()),
    };
    Ok(Device { viewport: if name.ends_with("landscape") { (height, width) } else { (width, height) }, user_agent })
}
