//! Standard input, without waiting for it.

/// Empty at the end of the input. It polls, because a blocked read would outlive its question and take the next answer.
pub fn typed_line() -> Option<String> {
    let mut input = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
    let mut line = [0u8; 256];
    // SAFETY: both calls get valid pointers, with the right lengths.
    let length = unsafe {
        (libc::poll(&mut input, 1, 0) > 0).then(|| libc::read(input.fd, line.as_mut_ptr().cast(), line.len()))
    }?;
    Some(String::from_utf8_lossy(&line[..length.max(0) as usize]).into())
}

/// What was typed before a question is no answer to it.
pub fn discard_typed() {
    // SAFETY: tcflush has no preconditions.
    unsafe { libc::tcflush(libc::STDIN_FILENO, libc::TCIFLUSH) };
}
