//! A WebSocket with no library, since the clients share the server's cores.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;

use aoi_tests::Server;

pub struct Client {
    stream: TcpStream,
    unread: Vec<u8>,
    pub messages: usize,
    /// With the frames' headers.
    pub bytes: usize,
    /// Goes in front of all that it sends.
    pub prefix: &'static [u8],
}

impl Client {
    pub fn open(server: &Server, path: &str) -> Self {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        let request = format!(
            "GET {path} HTTP/1.1\r\nhost: localhost\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
             sec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let (mut reply, mut buffer) = (Vec::new(), [0; 512]);
        let end = loop {
            match reply.windows(4).position(|it| it == b"\r\n\r\n") {
                Some(end) => break end + 4,
                None => {
                    let len = stream.read(&mut buffer).ok().filter(|&len| len > 0).unwrap();
                    reply.extend(&buffer[..len]);
                }
            }
        };
        assert!(reply.starts_with(b"HTTP/1.1 101"), "{}", String::from_utf8_lossy(&reply));
        stream.set_nodelay(true).and_then(|()| stream.set_nonblocking(true)).unwrap();
        Self { stream, unread: reply.split_off(end), messages: 0, bytes: 0, prefix: &[] }
    }

    /// With a mask of zeros.
    pub fn send(&mut self, payload: &[u8]) {
        let length = match self.prefix.len() + payload.len() {
            len @ ..126 => vec![0x80 | len as u8],
            len @ ..65_536 => [&[0xfe][..], &(len as u16).to_be_bytes()].concat(),
            len => [&[0xff][..], &(len as u64).to_be_bytes()].concat(),
        };
        let frame = [&[0x82][..], &length, &[0; 4], self.prefix, payload].concat();
        let mut rest = &frame[..];
        while !rest.is_empty() {
            match self.stream.write(rest) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => thread::yield_now(),
                written => rest = &rest[written.unwrap()..],
            }
        }
    }

    /// Counts the binary messages that have arrived. No move may have been refused.
    pub fn receive(&mut self, buffer: &mut [u8]) {
        match self.stream.read(buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            read => self.unread.extend(&buffer[..read.unwrap()]),
        }
        self.count();
    }

    fn count(&mut self) {
        loop {
            let (start, len) = match self.unread[..] {
                [_, len @ ..126, ..] => (2, usize::from(len)),
                [_, 126, high, low, ..] => (4, u16::from_be_bytes([high, low]).into()),
                _ => return,
            };
            let Some(payload) = self.unread.get(start..start + len) else { return };
            assert!(!payload.starts_with(br#"{"type":"error""#), "{}", payload.escape_ascii());
            if self.unread[0] == 0x82 {
                (self.messages, self.bytes) = (self.messages + 1, self.bytes + start + len);
            }
            self.unread.drain(..start + len);
        }
    }
}
