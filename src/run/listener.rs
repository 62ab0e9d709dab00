//! The receiving end of [`clsan_report::channel`].

use std::fs::Permissions;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use clsan_report::channel::{Answer, COUNTERS_FILE, Counters, Message, SOCKET_FILE};
use tempfile::TempDir;

use crate::error::Error;

/// Connections taken in one turn, well under the usual limit on open files.
const BATCH: usize = 256;
/// How long a stopped process may hold up the others by not reading its answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Listener {
    folder: TempDir,
    socket: UnixListener,
    counters: Counters,
    /// Connections whose message has not ended yet, oldest first.
    open: Vec<(UnixStream, Vec<u8>)>,
    backed_up: bool,
}

impl Listener {
    pub fn open() -> Result<Self, Error> {
        // A socket's path is limited to about 100 bytes, which a deep TMPDIR can exceed.
        let mut failures = Vec::new();
        for parent in [
            std::path::absolute(std::env::temp_dir()).unwrap_or_default(),
            "/tmp".into(),
            "/var/tmp".into(),
            "/dev/shm".into(),
        ] {
            match Self::open_in(&parent) {
                Ok(listener) => return Ok(listener),
                Err(error) => failures.push(format!("{}: {error}", parent.display())),
            }
        }
        Err(Error::NoFolder { purpose: "temporary files", tried: failures.join("; "), variable: "TMPDIR" })
    }

    fn open_in(parent: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("clsan-run-").permissions(private).tempdir_in(parent)?;
        let socket = UnixListener::bind(folder.path().join(SOCKET_FILE))?;
        socket.set_nonblocking(true)?;
        let counters = Counters::create(&folder.path().join(COUNTERS_FILE))?;
        Ok(Self { folder, socket, counters, open: Vec::new(), backed_up: false })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.open.iter().map(|(stream, _)| stream.as_fd()).chain([self.socket.as_fd()])
    }

    /// Whether the last [`Self::serve`] left connections waiting.
    pub fn is_backed_up(&self) -> bool {
        self.backed_up
    }

    /// Hands on the messages that have arrived, each thread's in the order it sent them and each with its process,
    /// and sends back the answers.
    pub fn serve(&mut self, mut receive: impl FnMut(Message, Option<u32>) -> Option<Answer>) {
        let before = self.open.len();
        let accepted = self.socket.incoming().map_while(Result::ok).take(BATCH);
        self.open.extend(accepted.filter(|s| s.set_nonblocking(true).is_ok()).map(|stream| (stream, Vec::new())));
        self.backed_up = self.open.len() - before == BATCH;

        self.open.retain_mut(|(stream, bytes)| {
            if stream.read_to_end(bytes).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
                return true;
            }
            let message = serde_json::from_slice(bytes)
                .unwrap_or_else(|error| Message::Notice(format!("a message from the program was lost: {error}")));
            if let Some(answer) = receive(message, sender(stream)) {
                // A process that has gone no longer needs its answer.
                let _ = send_back(stream, &answer);
            }
            false
        });
    }
}

fn sender(stream: &UnixStream) -> Option<u32> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: `peer` has room for `size` bytes. After a failure it still holds no id.
    unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (peer.pid > 0).then_some(peer.pid as u32)
}

fn send_back(mut stream: &UnixStream, answer: &Answer) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_write_timeout(Some(ANSWER_TIMEOUT))?;
    stream.write_all(&serde_json::to_vec(answer)?)
}
