//! All that differs between Linux, macOS and Windows: file modes and locks, child processes and their pipes, signals,
//! the terminal, local sockets, and where browsers are kept.
//!
//! `unix` and `windows` offer the same names, and `unix` says what each is for. No other crate asks for the system.

pub mod browsers;
mod peer;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use peer::ProcessTree;
pub use system::*;

/// For what is only a table, and so can be tested on any system.
#[derive(Clone, Copy, PartialEq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    pub const THIS: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    /// Whether a name, joined to a folder, is a file in that folder. Windows has drives, streams and devices too.
    pub fn is_file_name(self, name: &str) -> bool {
        if self != Self::Windows {
            return !name.contains('/');
        }
        let stem = name.split('.').next().unwrap_or_default().trim_end().to_uppercase();
        let number = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
        let is_port = number.is_some_and(|it| it.chars().count() == 1 && it.starts_with(char::is_numeric));
        let is_device = is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem);
        !is_device && !name.contains(['/', '\\', ':', '<', '>', '"', '|', '?', '*']) && !name.ends_with(['.', ' '])
    }

    pub fn has_display(self) -> bool {
        self != Self::Linux || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
    }

    /// Where a Python environment keeps its programs.
    pub fn python_scripts(self) -> &'static str {
        if self == Self::Windows { "Scripts" } else { "bin" }
    }
}

#[cfg(test)]
mod tests {
    use super::System;

    #[test]
    fn windows_takes_no_drive_stream_or_device_for_a_file() {
        for name in ["C:notes.txt", "a.txt:hidden", "nul", "Con.pdf", "COM1 .csv", "LPT²", "..\\up", "end."] {
            assert!(!System::Windows.is_file_name(name) && System::Linux.is_file_name(name), "{name}");
        }
        for name in ["console.log", "COM10", "Åse (2).xlsx"] {
            assert!(System::Windows.is_file_name(name), "{name}");
        }
    }
}
