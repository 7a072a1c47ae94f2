//! Tells whether a connection on loopback comes from the browser. Chromium has no SOCKS5 authentication, so the
//! kernel is asked who holds the other end.

use std::net::SocketAddr;
use std::sync::atomic::AtomicU32;

/// The process that a proxy serves, with all its descendants.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct ProcessTree {
    root: u32,
    /// The one that made the last connection, and so is likely to make the next.
    last_owner: AtomicU32,
}

impl ProcessTree {
    pub fn of(root: u32) -> Self {
        Self { root, last_owner: AtomicU32::new(root) }
    }

    /// Whether one of the processes has connected from `peer` to `local`. It reads `/proc`, which never waits for a disk.
    #[cfg(target_os = "linux")]
    pub fn has_connected(&self, peer: SocketAddr, local: SocketAddr) -> bool {
        use std::sync::atomic::Ordering;
        let (SocketAddr::V4(peer), SocketAddr::V4(local)) = (peer, local) else { return false };
        let Some(socket) = linux::find_socket(peer, local) else { return false };
        let last_owner = self.last_owner.load(Ordering::Relaxed);
        let mut candidates = std::iter::once(last_owner).chain(linux::process_tree(self.root));
        let owner = candidates.find(|process| linux::holds(*process, &socket));
        owner.inspect(|owner| self.last_owner.store(*owner, Ordering::Relaxed)).is_some()
    }

    /// Other systems have no `/proc` to ask.
    #[cfg(not(target_os = "linux"))]
    pub fn has_connected(&self, _: SocketAddr, _: SocketAddr) -> bool {
        true
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use socket2::{Domain, Socket as RawSocket, Type};
    use std::io::{self, Read};
    use std::net::SocketAddrV4;
    use std::path::Path;

    pub struct Socket {
        user: u32,
        inode: u32,
    }

    /// The table takes milliseconds to read, so it serves only where the kernel has no `sock_diag`.
    pub fn find_socket(from: SocketAddrV4, to: SocketAddrV4) -> Option<Socket> {
        ask_kernel(from, to).ok().or_else(|| find_in_table(from, to))
    }

    /// An `inet_diag_req_v2` for one TCP connection, as sock_diag(7) lays it out.
    pub(super) fn ask_kernel(from: SocketAddrV4, to: SocketAddrV4) -> io::Result<Socket> {
        const AF_NETLINK: i32 = 16;
        const NETLINK_SOCK_DIAG: i32 = 4;
        const SOCK_DIAG_BY_FAMILY: [u8; 2] = 20u16.to_ne_bytes();
        const NLM_F_REQUEST: [u8; 2] = 1u16.to_ne_bytes();
        let address = |end: SocketAddrV4| [end.ip().octets(), [0; 4], [0; 4], [0; 4]].concat();
        let header = [&72u32.to_ne_bytes()[..], &SOCK_DIAG_BY_FAMILY, &NLM_F_REQUEST, &[0; 8]].concat();
        let tcp_in_any_state = [libc::AF_INET as u8, libc::IPPROTO_TCP as u8, 0, 0, 255, 255, 255, 255];
        let ports = [from.port().to_be_bytes(), to.port().to_be_bytes()].concat();
        let any_interface_no_cookie = [[0; 4], [255; 4], [255; 4]].concat();
        let request = [&header[..], &tcp_in_any_state, &ports, &address(from), &address(to), &any_interface_no_cookie];

        let mut netlink = RawSocket::new(Domain::from(AF_NETLINK), Type::DGRAM, Some(NETLINK_SOCK_DIAG.into()))?;
        // The kernel has answered by the time `send` returns.
        netlink.set_nonblocking(true)?;
        netlink.send(&request.concat())?;
        let mut reply = [0; 512];
        if netlink.read(&mut reply)? < 88 || reply[4..6] != SOCK_DIAG_BY_FAMILY {
            return Err(io::ErrorKind::NotFound.into());
        }
        let number_at = |at: usize| u32::from_ne_bytes([reply[at], reply[at + 1], reply[at + 2], reply[at + 3]]);
        Ok(Socket { user: number_at(80), inode: number_at(84) })
    }

    pub(super) fn find_in_table(from: SocketAddrV4, to: SocketAddrV4) -> Option<Socket> {
        let spelt = |end: SocketAddrV4| format!("{:08X}:{:04X}", u32::from_ne_bytes(end.ip().octets()), end.port());
        let ends = format!(": {} {} ", spelt(from), spelt(to));
        let table = std::fs::read_to_string("/proc/net/tcp").ok()?;
        let columns: Vec<_> = table.lines().find(|line| line.contains(&ends))?.split_whitespace().collect();
        Some(Socket { user: columns.get(7)?.parse().ok()?, inode: columns.get(9)?.parse().ok()? })
    }

    /// Parents come before their children, and nothing is read until it is needed.
    pub fn process_tree(root: u32) -> impl Iterator<Item = u32> {
        let mut waiting = std::collections::VecDeque::from([root]);
        std::iter::from_fn(move || {
            let process = waiting.pop_front()?;
            for thread in std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
                let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
                waiting.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
            }
            Some(process)
        })
    }

    pub fn holds(process: u32, socket: &Socket) -> bool {
        let link = format!("socket:[{}]", socket.inode);
        match std::fs::read_dir(format!("/proc/{process}/fd")) {
            Ok(files) => files.flatten().any(|file| file.path().read_link().is_ok_and(|to| to == Path::new(&link))),
            // A sandboxed process hides its files. If that is the one that connects, only the user can be checked.
            Err(_) => {
                let command = std::fs::read_to_string(format!("/proc/{process}/cmdline")).unwrap_or_default();
                // SAFETY: geteuid has no preconditions.
                command.contains("network.mojom.NetworkService") && socket.user == unsafe { libc::geteuid() }
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::net::{TcpListener, TcpStream};

    #[test]
    fn a_connection_is_traced_to_its_process_in_either_way() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (peer, local) = (client.local_addr().unwrap(), client.peer_addr().unwrap());
        let (SocketAddr::V4(from), SocketAddr::V4(to)) = (peer, local) else { unreachable!() };
        assert!(linux::holds(std::process::id(), &linux::find_in_table(from, to).unwrap()));
        assert!(linux::holds(std::process::id(), &linux::ask_kernel(from, to).unwrap()));
        assert!(ProcessTree::of(std::os::unix::process::parent_id()).has_connected(peer, local));

        let mut stranger = std::process::Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
        assert!(!ProcessTree::of(stranger.id()).has_connected(peer, local));
        stranger.wait().unwrap();
    }
}
