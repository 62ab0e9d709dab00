//! The sending end of a connection. It neither allocates nor locks, so a signal handler may use it.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::{SocketAddr, UnixStream};

use super::Message;

/// Sends one message on a connection of its own, and returns the connection for the answer.
pub(super) fn deliver(address: &SocketAddr, message: &Message) -> io::Result<UnixStream> {
    let stream = loop {
        match UnixStream::connect_addr(address) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => break result?,
        }
    };
    let mut writer = Writer { stream: &stream, buffer: [0; 1024], used: 0 };
    serde_json::to_writer(&mut writer, message)?;
    writer.flush()?;
    // A fork on another thread may hold a copy of the descriptor, so closing it would not end the message.
    stream.shutdown(Shutdown::Write)?;
    Ok(stream)
}

struct Writer<'a> {
    stream: &'a UnixStream,
    buffer: [u8; 1024],
    used: usize,
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.used == self.buffer.len() {
            self.flush()?;
        }
        let taken = (&mut self.buffer[self.used..]).write(bytes)?;
        self.used += taken;
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut rest = &self.buffer[..std::mem::take(&mut self.used)];
        while !rest.is_empty() {
            // SAFETY: `rest` is readable for its length. MSG_NOSIGNAL keeps a dead launcher from raising SIGPIPE.
            let sent =
                unsafe { libc::send(self.stream.as_raw_fd(), rest.as_ptr().cast(), rest.len(), libc::MSG_NOSIGNAL) };
            match usize::try_from(sent).map_err(|_| io::Error::last_os_error()) {
                Ok(sent) => rest = &rest[sent..],
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
